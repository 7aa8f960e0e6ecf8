/* Calls, parameters and returns whose ABI is in words (see ir/abi.h). */
#include "passes/lower_int/values.h"

#include <string.h>

/* Writes the one or two words of `old` where there is room for two, and gives their number. */
static uint32_t get_words(lowering *pass, ir_ref old, ir_ref *words) {
    if (value_is_in_register(pass, old)) {
        words[0] = rewriter_value(&pass->sweep, old);
        return 1;
    }
    number value = value_get(pass, old, EXTENDED_NONE);
    memcpy(words, value.words, 2 * sizeof *words);
    return value.count;
}

static void define_words(lowering *pass, ir_ref old, const ir_ref words[2]) {
    if (value_is_in_register(pass, old)) {
        rewriter_set(&pass->sweep, old, words[0]);
        return;
    }
    number value = number_blank(pass, value_bits(pass, old));
    memcpy(value.words, words, 2 * sizeof *words);
    value_bind(pass, old, value);
}

void calls_lower_call(lowering *pass, ir_ref old) {
    const ir_instruction *call = rewriter_old(&pass->sweep, old);
    ir_span arguments = ir_list(pass->sweep.source, call);
    ir_ref *words = ARENA_ARRAY(&pass->sweep.context->scratch, ir_ref, 2 * (size_t)arguments.count);
    if (!words) {
        return;
    }
    for (uint32_t i = 0, count = 0; i < arguments.count; i++) {
        count += get_words(pass, arguments.items[i], words + count);
    }
    ir_ref results[2] = {0};
    pass_call_words(pass->builder, ir_call_signature(call), rewriter_value(&pass->sweep, call->a),
                    words, results, ir_call_flags(call));
    if (call->type != IR_VOID) {
        define_words(pass, old, results);
    }
}

void calls_lower_param(lowering *pass, ir_ref old) {
    const ir_instruction *param = rewriter_old(&pass->sweep, old);
    const ir_abi *abi = pass->own_abi;
    ir_ref words[2] = {0};
    for (uint32_t i = ir_first_part(abi, param->a);
         i < abi->param_count && abi->params[i].param == param->a; i++) {
        const ir_part *part = &abi->params[i];
        words[pass_word_of_part(pass->sweep.context, param->type, part)] = pass_part_to_word(
            pass->builder, param->type, ir_emit(pass->builder, IR_PARAM, part->type, i, 0, 0));
    }
    define_words(pass, old, words);
}

void calls_lower_return(lowering *pass, ir_ref old) {
    ir_span returned = ir_list(pass->sweep.source, rewriter_old(&pass->sweep, old));
    ir_ref words[2] = {0};
    ir_ref parts[2] = {0};
    uint32_t count = returned.count ? get_words(pass, returned.items[0], words) : 0;
    for (uint32_t i = 0; i < count; i++) {
        ir_type_id type = rewriter_old(&pass->sweep, returned.items[0])->type;
        const ir_part *part = &pass->own_abi->results[i];
        parts[i] = pass_word_to_part(pass->builder, part,
                                     words[pass_word_of_part(pass->sweep.context, type, part)]);
    }
    rewriter_terminate(&pass->sweep, IR_RETURN, 0, ir_emit_list(pass->builder, parts, count), 0);
}
