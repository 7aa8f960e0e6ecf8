; Where LLVM's layout differs from C's: a store must write its own bytes and no others.
declare void @show(i64)
declare void @show_bytes(ptr, i32)

%packed = type <{i8, i32, i24, i16}>
%mixed = type {i129, <3 x i16>, [2 x i24], <8 x i1>}

@buffer = global [96 x i8] zeroinitializer, align 32
@numbers = global {i24, i72, half, float, x86_fp80, fp128, i200} {
  i24 -2, i72 -3, half 0xH7D01, float 0x7FF4000020000000, x86_fp80 0xK4000C90FDAA22168C235,
  fp128 0xL0123456789ABCDEF4000921FB54442D1, i200 -123456789012345678901234567890123456789012}
@lanes = global {<8 x i1>, <4 x i4>, <3 x i16>} {
  <8 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 1>, <4 x i4> <i4 1, i4 2, i4 3, i4 -1>,
  <3 x i16> <i16 1, i16 2, i16 3>}

define void @flush(i32 %count) {
  call void @show_bytes(ptr @buffer, i32 %count)
  call void @llvm.memset.p0.i32(ptr @buffer, i8 170, i32 96, i1 false)
  ret void
}

define void @scalars() {
  store i24 -2, ptr @buffer
  call void @flush(i32 8)
  store i72 1234567890123456789012, ptr @buffer
  call void @flush(i32 20)
  store i1 true, ptr @buffer
  call void @flush(i32 2)
  store x86_fp80 0xK4000C90FDAA22168C235, ptr @buffer
  call void @flush(i32 16)
  store float 0x7FF4000020000000, ptr @buffer
  call void @flush(i32 4)
  %odd = load i40, ptr @numbers
  %wide = zext i40 %odd to i64
  call void @show(i64 %wide)
  ret void
}

define void @vectors() {
  store <3 x float> <float 1.0, float 2.0, float 3.0>, ptr @buffer
  call void @flush(i32 16)
  %bits = load <8 x i1>, ptr @lanes
  %bytes = sext <8 x i1> %bits to <8 x i8>
  store <8 x i8> %bytes, ptr @buffer
  call void @flush(i32 9)
  %mask = icmp eq <8 x i8> %bytes, zeroinitializer
  store <8 x i1> %mask, ptr @buffer
  call void @flush(i32 8)
  store <2 x i24> <i24 -2, i24 5>, ptr @buffer
  call void @flush(i32 8)
  ret void
}

define %packed @make_packed(i32 %x) {
  %value = insertvalue %packed <{i8 1, i32 poison, i24 3, i16 4}>, i32 %x, 1
  ret %packed %value
}

define void @aggregates() {
  %made = call %packed @make_packed(i32 77)
  store %packed %made, ptr @buffer
  %back = load %packed, ptr @buffer
  call void @flush(i32 8)
  %field = extractvalue %packed %back, 3
  %wide = zext i16 %field to i64
  call void @show(i64 %wide)

  %changed = insertvalue %mixed {i129 -1, <3 x i16> <i16 1, i16 2, i16 3>, [2 x i24] [i24 4, i24 5],
                                 <8 x i1> splat (i1 true)}, i24 9, 2, 1
  store %mixed %changed, ptr @buffer
  call void @show_bytes(ptr getelementptr (%mixed, ptr @buffer, i32 0, i32 1), i32 6)
  call void @show_bytes(ptr getelementptr (%mixed, ptr @buffer, i32 0, i32 2, i32 1), i32 3)
  call void @show_bytes(ptr getelementptr (%mixed, ptr @buffer, i32 0, i32 3), i32 1)
  %whole = load %mixed, ptr @buffer
  %element = extractvalue %mixed %whole, 2, 0
  %shown = zext i24 %element to i64
  call void @show(i64 %shown)
  ret void
}

define void @addresses(i8 %small, i128 %large) {
  %a = getelementptr [4 x %packed], ptr null, i8 %small, i128 %large, i32 2
  %b = getelementptr i16, ptr %a, i128 -3
  %number = ptrtoint ptr %b to i64
  call void @show(i64 %number)
  ret void
}

define i32 @main() {
  call void @flush(i32 1)
  call void @show_bytes(ptr @numbers, i32 112)
  call void @show_bytes(ptr @lanes, i32 16)
  call void @scalars()
  call void @vectors()
  call void @aggregates()
  call void @addresses(i8 -2, i128 3)
  ret i32 0
}
