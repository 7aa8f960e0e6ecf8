/* Each type notes what it is made of when it is interned, so nothing here descends into one. */
#include "ir/homogeneous.h"

static uint8_t find_in_fields(const cgen_context *context, const ir_type *type) {
    uint8_t found = IR_HOMOGENEOUS_EMPTY;
    uint64_t covered = 0;
    for (uint64_t i = 0; i < type->count; i++) {
        const ir_type *field = ir_type_of(context, type->members[i].type);
        if (field->homogeneous == IR_HOMOGENEOUS_EMPTY) {
            continue;
        }
        if (found != IR_HOMOGENEOUS_EMPTY && found != field->homogeneous) {
            return IR_HOMOGENEOUS_NOT;
        }
        found = field->homogeneous;
        if (type->kind == CGEN_KIND_STRUCT) {
            covered += field->size;
        } else if (field->size > covered) {
            covered = field->size;
        }
    }
    return covered == type->size ? found : IR_HOMOGENEOUS_NOT;
}

uint8_t ir_find_homogeneous(const cgen_context *context, const ir_type *type) {
    switch (type->kind) {
    case CGEN_KIND_VOID:
    case CGEN_KIND_FLOAT:
        return type->type_class;
    case CGEN_KIND_VECTOR:
        return type->size == 8    ? IR_HOMOGENEOUS_VECTOR_8
               : type->size == 16 ? IR_HOMOGENEOUS_VECTOR_16
                                  : IR_HOMOGENEOUS_NOT;
    case CGEN_KIND_ARRAY:
        /* C compilers do not count an array without elements as empty. */
        return type->count ? ir_type_of(context, type->element)->homogeneous : IR_HOMOGENEOUS_NOT;
    case CGEN_KIND_STRUCT:
    case CGEN_KIND_UNION:
        return find_in_fields(context, type);
    default:
        return IR_HOMOGENEOUS_NOT;
    }
}

ir_homogeneous ir_homogeneous_of(const ir_type *type, uint32_t most) {
    static const ir_homogeneous members[IR_HOMOGENEOUS_NOT + 1] = {
        [IR_F16] = {1, 2, IR_F16},
        [IR_F32] = {1, 4, IR_F32},
        [IR_F64] = {1, 8, IR_F64},
        [IR_F128] = {1, 16, IR_F128},
        [IR_HOMOGENEOUS_VECTOR_8] = {1, 8, IR_F64},
        [IR_HOMOGENEOUS_VECTOR_16] = {1, 16, IR_F128}};
    ir_homogeneous found = members[type->homogeneous];
    bool fits = found.count && type->size <= (uint64_t)most * found.size;
    found.count = fits ? (uint32_t)type->size / found.size : 0;
    return found;
}
