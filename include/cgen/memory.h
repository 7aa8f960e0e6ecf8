/** @file
 * Stack memory, addresses, loads and stores.
 *
 * A store extends its value, by the sign of the named type, to the type's whole size. A load never
 * trusts those spare bits. An access is naturally aligned unless cgen_align() says otherwise.
 * It must stay within the object from whose address its pointer was derived by offsets and indices.
 */
#ifndef CGEN_MEMORY_H
#define CGEN_MEMORY_H

#include <cgen/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The access happens exactly once, at exactly its width where the target has such an access,
 * and in order with other volatile accesses. */
#define CGEN_VOLATILE (1ULL << 25)
/** An integer access touches only the bytes that hold its bits: three for `u24`, not four. */
#define CGEN_EXACT_BYTES (1ULL << 26)

/** The address of stack memory for one `type`, which lasts for the whole call and starts with
 * unspecified bytes. Flags: cgen_align(). */
CGEN_API cgen_value cgen_slot(cgen_builder *builder, cgen_type type, uint64_t flags);
/** Like cgen_slot(), for `size` bytes. The natural alignment is 16. */
CGEN_API cgen_value cgen_slot_bytes(cgen_builder *builder, uint64_t size, uint64_t flags);
/** Takes `size` (a pointer-wide integer) more bytes of stack, until the function returns or
 * cgen_stack_restore(). Flags: cgen_align(); the natural alignment is 16. */
CGEN_API cgen_value cgen_alloca(cgen_builder *builder, cgen_value size, uint64_t flags);
/** A mark for cgen_stack_restore(). */
CGEN_API cgen_value cgen_stack_save(cgen_builder *builder);
/** Frees what cgen_alloca() took since `mark` was saved. */
CGEN_API void cgen_stack_restore(cgen_builder *builder, cgen_value mark);

/** `pointer + bytes`, wrapping. */
CGEN_API cgen_value cgen_ptr_offset(cgen_builder *builder, cgen_value pointer, int64_t bytes);
/** `pointer + index * scale`, wrapping. `index` is a pointer-wide integer. */
CGEN_API cgen_value cgen_ptr_index(cgen_builder *builder, cgen_value pointer, cgen_value index,
                                   uint64_t scale);
/** The address of field or element `index` of the unpacked `type` at `pointer`. */
CGEN_API cgen_value cgen_ptr_member(cgen_builder *builder, cgen_type type, cgen_value pointer,
                                    uint64_t index);

/** Reads a `type`. Flags: #CGEN_VOLATILE, #CGEN_EXACT_BYTES, cgen_align() and cgen_alias_tags(). */
CGEN_API cgen_value cgen_load(cgen_builder *builder, cgen_type type, cgen_value pointer,
                              uint64_t flags);
/** Writes `value` as a `type`. Flags: as for cgen_load(). */
CGEN_API void cgen_store(cgen_builder *builder, cgen_type type, cgen_value pointer,
                         cgen_value value, uint64_t flags);
/** Reads a bit-field: loads the integer `host`, and takes a `type` from bit `offset` up.
 * `type` is an integer, a float or a packed type. Flags: as for cgen_load(), for the host. */
CGEN_API cgen_value cgen_load_bits(cgen_builder *builder, cgen_type type, cgen_type host,
                                   cgen_value pointer, uint32_t offset, uint64_t flags);
/** Writes a bit-field: loads the integer `host`, replaces the bits from `offset` up with `value`,
 * and stores it. Flags: as for cgen_load(), for the host. */
CGEN_API void cgen_store_bits(cgen_builder *builder, cgen_type host, cgen_value pointer,
                              uint32_t offset, cgen_value value, uint64_t flags);

/** Copies `size` (a pointer-wide integer) bytes between ranges that are the same or disjoint.
 * Flags: #CGEN_VOLATILE, and cgen_align() for both ranges; the natural alignment is 1. */
CGEN_API void cgen_memcpy(cgen_builder *builder, cgen_value destination, cgen_value source,
                          cgen_value size, uint64_t flags);
/** Like cgen_memcpy(), for ranges that may overlap. */
CGEN_API void cgen_memmove(cgen_builder *builder, cgen_value destination, cgen_value source,
                           cgen_value size, uint64_t flags);
/** Fills `size` bytes with the 8-bit `byte`. Flags: as for cgen_memcpy(). */
CGEN_API void cgen_memset(cgen_builder *builder, cgen_value destination, cgen_value byte,
                          cgen_value size, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
