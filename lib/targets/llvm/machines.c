/* LLVM's names for cgen's machines and their features. */
#include "support/text.h"
#include "targets/llvm/llvm.h"

#include <elf.h>
#include <llvm-c/Target.h>
#include <stdio.h>

typedef struct machine_row {
    const char *name, *triple, *processor, *features;
    const char *shared_features; /* those that both call the same, between spaces */
    bool is_position_independent, probes_stack;
} machine_row;

/* Xtensa is left out: LLVM 22 aborts on large frames there, and misplaces literals. */
static const machine_row rows[] = {
    {"x86_64-linux", "x86_64-unknown-linux-gnu", "x86-64", "",
     " cx16 popcnt lzcnt bmi bmi2 sse4.1 fma ", true, true},
    {"aarch64-linux", "aarch64-unknown-linux-gnu", "generic", "+neon", " lse ", true, true},
    {"riscv64-linux", "riscv64-unknown-linux-gnu", "generic-rv64", "", " m a f d c ", true, true},
    {"riscv32-none", "riscv32-unknown-none-elf", "generic-rv32", "", " m a f d c ", false, false},
    {"esp32c3", "riscv32-unknown-none-elf", "generic-rv32", "", " m a f d c ", false, false},
    {"arm-linux", "thumbv7-unknown-linux-gnueabihf", "generic", "+vfp3d16,-d32,-neon",
     " hwdiv long-calls ", true, false},
    {"cortex-m3", "thumbv7m-unknown-none-eabi", "cortex-m3", "", " long-calls ", false, false},
    {"cortex-m4", "thumbv7em-unknown-none-eabihf", "cortex-m4", "", " long-calls ", false, false},
};

static const machine_row *row_of(const target_entry *entry) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].name, entry->name) == 0) {
            return &rows[i];
        }
    }
    return NULL;
}

bool llvm_knows_machine(const target_entry *entry) {
    return row_of(entry) != NULL;
}

static void write_features(text_writer *writer, const cgen_context *context) {
    const target_entry *entry = context->registry_entry;
    text_write(writer, row_of(entry)->features);
    for (uint32_t i = 0; entry->feature_names[i]; i++) {
        const char *name = entry->feature_names[i];
        if (!(context->features >> i & 1)) {
            continue;
        }
        char word[32];
        snprintf(word, sizeof word, " %s ", name);
        if (strstr(row_of(entry)->shared_features, word)) {
            text_format(writer, ",+%s", name);
        }
        text_write(writer, strcmp(name, "vfp4") == 0 ? ",+vfp4d16" : "");
    }
}

/* The float ABI is in the object's flags, and needs its extensions. */
static const char *choose_riscv_abi(text_writer *writer, const cgen_context *context) {
    static const char *const names[2][3] = {{"ilp32", "ilp32f", "ilp32d"},
                                            {"lp64", "lp64f", "lp64d"}};
    static const char *const extensions[] = {"", ",+f", ",+f,+d"};
    const code_format *format = context->registry_entry->format;
    uint32_t floats =
        (format->elf_flags(context->features) & EF_RISCV_FLOAT_ABI) / EF_RISCV_FLOAT_ABI_SINGLE;
    text_write(writer, extensions[floats]);
    return names[format->pointer_size == 8][floats];
}

void llvm_choose_machine(llvm_writer *out) {
    const target_entry *entry = out->context->registry_entry;
    const machine_row *row = row_of(entry);
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(row->triple, &target, &message)) {
        error_set(&out->context->error, CGEN_ERROR_TARGET, "cgen_compile: LLVM: %.300s", message);
        LLVMDisposeMessage(message);
        return;
    }
    char features[256];
    text_writer writer = text_into(features, sizeof features);
    write_features(&writer, out->context);
    LLVMTargetMachineOptionsRef options = LLVMCreateTargetMachineOptions();
    if (entry->format->elf_machine == EM_RISCV) {
        LLVMTargetMachineOptionsSetABI(options, choose_riscv_abi(&writer, out->context));
    }
    text_terminate(&writer);
    LLVMTargetMachineOptionsSetCPU(options, row->processor);
    LLVMTargetMachineOptionsSetFeatures(options, features + (features[0] == ','));
    LLVMTargetMachineOptionsSetCodeGenOptLevel(
        options, out->job->options->level ? LLVMCodeGenLevelDefault : LLVMCodeGenLevelNone);
    LLVMTargetMachineOptionsSetRelocMode(options, row->is_position_independent ? LLVMRelocPIC
                                                                               : LLVMRelocStatic);
    out->machine = LLVMCreateTargetMachineWithOptions(target, row->triple, options);
    LLVMDisposeTargetMachineOptions(options);
    LLVMSetTargetMachineGlobalISel(out->machine, false);
    out->probes_stack = row->probes_stack;

    LLVMSetTarget(out->module, row->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(out->machine);
    LLVMSetModuleDataLayout(out->module, layout);
    LLVMDisposeTargetData(layout);
}
