; What the optimizer is told, and a square root that must still set errno.
declare void @show(i64)
declare void @show_float(double)
declare double @sqrt(double)
declare ptr @__errno_location() memory(none) willreturn
declare i64 @strlen(ptr) memory(argmem: read) willreturn
declare noalias ptr @strdup(ptr)
declare void @abort() cold noreturn
declare i1 @llvm.expect.i1(i1, i1)

@text = constant [5 x i8] c"four\00"

define i32 @hinted(ptr noalias %pair, i32 %x) noinline {
  %first = load i32, ptr %pair, !tbaa !4
  %sum = add nsw i32 %first, %x
  %product = mul nuw i32 %sum, 6
  %third = sdiv exact i32 %product, 3
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 %third, ptr %second, !tbaa !5
  %is_odd = trunc i32 %third to i1
  %expected = call i1 @llvm.expect.i1(i1 %is_odd, i1 false)
  br i1 %expected, label %fail, label %check
check:
  %is_positive = icmp sgt i32 %third, 0
  br i1 %is_positive, label %done, label %fail, !prof !6
fail:
  call void @abort()
  unreachable
done:
  ret i32 %third
}

define void @show_root(double %x) alwaysinline {
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  %root = call double @sqrt(double %x)
  %code = load i32, ptr %errno
  %wide = zext i32 %code to i64
  call void @show_float(double %root)
  call void @show(i64 %wide)
  ret void
}

define i32 @main() {
  %pair = alloca [2 x i32]
  store i32 5, ptr %pair
  %result = call i32 @hinted(ptr %pair, i32 2)
  %wide = zext i32 %result to i64
  call void @show(i64 %wide)
  %copy = call ptr @strdup(ptr @text)
  %length = call i64 @strlen(ptr %copy)
  call void @show(i64 %length)
  call void @show_root(double 2.25)
  call void @show_root(double -0.0)
  call void @show_root(double -1.0)
  ret i32 0
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"omnipotent char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"pair", !2, i64 0, !2, i64 4}
!4 = !{!3, !2, i64 0}
!5 = !{!3, !2, i64 4}
!6 = !{!"branch_weights", i32 2000, i32 1}
