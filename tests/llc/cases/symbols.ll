; Kinds of global that C cannot spell.
declare void @show(i64)
declare void @show_bytes(ptr, i32)
declare extern_weak void @absent()
declare i64 @"\01labs"(i64)
declare i64 @labs(i64)

$group = comdat any
$unnamed_group = comdat any
@group = linkonce_odr global i64 11, comdat
@member = internal global i64 12, comdat($group)
@orphan = global i64 13, comdat($unnamed_group)
@shared = common global i64 0
@"odd name, and $igns" = hidden global [3 x i64] [i64 1, i64 2, i64 3]
@last = alias i64, getelementptr (i64, ptr @"odd name, and $igns", i64 2)
@middle = internal alias i64, getelementptr (i64, ptr @last, i64 -1)
@0 = private constant [3 x i8] c"abc"
@1 = private constant [3 x i8] c"xyz"
@relative = private constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @1 to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
@computed = global {ptr, i64, ptr} {ptr inttoptr (i32 -1 to ptr),
  i64 ptrtoint (ptr getelementptr ({i8, i64}, ptr null, i64 3, i32 1) to i64), ptr null}
@llvm.used = appending global [1 x ptr] [ptr @member], section "llvm.metadata"

define available_externally i32 @abs(i32 %x) {
  ret i32 999
}

; No library has this one, as with members of C++20's std::allocator<char>.
define available_externally i64 @only_inline(i64 %x) alwaysinline {
  %sum = add i64 %x, 5
  ret i64 %sum
}

; A checking wrapper, as in glibc's headers: the inner call is of the library's function.
define available_externally i64 @llabs(i64 %x) alwaysinline {
  %real = call i64 @llabs(i64 %x)
  ret i64 %real
}

define void @show_at(ptr %address) {
  %value = load i64, ptr %address
  call void @show(i64 %value)
  ret void
}

@other_name = alias void (ptr), ptr @show_at

define i32 @main() {
  call void @show_at(ptr @group)
  call void @show_at(ptr @member)
  call void @show_at(ptr @orphan)
  call void @show_at(ptr @shared)
  call void @other_name(ptr @last)
  call void dso_local_equivalent @show_at(ptr @middle)
  call void @show_bytes(ptr @computed, i32 24)
  %text = call ptr @llvm.load.relative.i32(ptr @relative, i32 4)
  call void @show_bytes(ptr %text, i32 3)
  call void @show(i64 ptrtoint (ptr @absent to i64))
  %first = call i64 @"\01labs"(i64 -4)
  %second = call i64 @labs(i64 %first)
  call void @show(i64 %second)
  %inlined = call i64 @only_inline(i64 -9)
  %wrapped = call i64 @llabs(i64 %inlined)
  call void @show(i64 %wrapped)
  %from_library = call i32 @abs(i32 -6)
  %wide = zext i32 %from_library to i64
  call void @show(i64 %wide)
  ret i32 0
}
