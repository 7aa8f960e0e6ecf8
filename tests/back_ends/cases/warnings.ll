; What a compiler would warn of, if it were written in C as it stands. main returns 0.
@unused = internal constant [2 x i8] c"ab"
@zero = global i32 0

define internal i32 @spin(i32 %ignored) {
entry:
  br label %again
again:
  br label %again
}

define internal i32 @after_byte(i8 signext %last, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start.p0(ptr %list)
  %next = va_arg ptr %list, i32
  %wide = sext i8 %last to i32
  %sum = add i32 %wide, %next
  ret i32 %sum
}

define internal double @after_float(float %last, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start.p0(ptr %list)
  %next = va_arg ptr %list, double
  %wide = fpext float %last to double
  %sum = fadd double %wide, %next
  ret double %sum
}

define internal i32 @takes_any(...) {
  ret i32 0
}

define i32 @main() {
entry:
  %zero = load volatile i32, ptr @zero
  %narrow = trunc i32 %zero to i8
  %below = icmp ult i32 %zero, 0
  %above = icmp sgt i8 %narrow, 127
  %never = or i1 %below, %above
  br i1 %never, label %dead, label %live
dead:
  %quotient = sdiv i32 %zero, 0
  ret i32 %quotient
live:
  call void @llvm.memcpy.p0.p0.i64(ptr @zero, ptr @zero, i64 4, i1 false)
  call i32 (...) @takes_any(i32 1)
  %first = call i32 (i8, ...) @after_byte(i8 signext -3, i32 3)
  %real = call double (float, ...) @after_float(float 1.5, double -1.5)
  %second = fptosi double %real to i32
  %status = or i32 %first, %second
  ret i32 %status
}
