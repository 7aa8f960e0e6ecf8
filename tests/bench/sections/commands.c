/* The whole process of cgen-llc beside that of llc: starting, reading, compiling and writing. */
#include "bench/bench.h"

void section_commands(const bench *b, const char *form) {
    bench own = *b;
    file_write_text(text_format("empty-%s.bc", form).chars, "define void @f() {\n  ret void\n}\n");
    if (own.programs.count < LIST_CAPACITY) {
        own.programs.names[own.programs.count++] = "empty";
    }
    row ours = {0}, theirs = {0};
    for (size_t p = 0; p < own.programs.count; p++) {
        text arguments = text_format("-O%u %s -o command.o", b->level,
                                     corpus_input(own.programs.names[p], form).chars);
        text cgen = text_format("'" BIN_DIR "/cgen-llc' %s", arguments.chars);
        text llc = text_format("llc-22 --filetype=obj --relocation-model=pic --disable-verify %s",
                               arguments.chars);
        for (unsigned run = 0; run < b->runs; run++) {
            measure_keep_best(&ours.of[p], run, measure_process(b, cgen.chars));
            if (b->with_llvm) {
                measure_keep_best(&theirs.of[p], run, measure_process(b, llc.chars));
            }
        }
    }
    table_begin(&own, "%s form: whole commands", form);
    table_row(&own, b->counts ? "cgen-llc, million host instructions" : "cgen-llc, ms", ours);
    if (b->with_llvm) {
        table_row(&own, "llc over cgen-llc", row_ratio(&own, theirs, ours));
    }
}
