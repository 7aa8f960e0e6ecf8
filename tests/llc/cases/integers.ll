; Integer intrinsics at widths that C lacks, over a range of counts.
declare void @show(i64)

define void @funnels(i64 %high, i64 %low, i64 %count) {
  %left = call i64 @llvm.fshl.i64(i64 %high, i64 %low, i64 %count)
  call void @show(i64 %left)
  %right = call i64 @llvm.fshr.i64(i64 %high, i64 %low, i64 %count)
  call void @show(i64 %right)
  %a = trunc i64 %high to i13
  %b = trunc i64 %low to i13
  %c = trunc i64 %count to i13
  %odd = call i13 @llvm.fshr.i13(i13 %a, i13 %b, i13 %c)
  %rotated = call i13 @llvm.fshl.i13(i13 %odd, i13 %odd, i13 %c)
  %product = call i13 @llvm.smul.fix.sat.i13(i13 %rotated, i13 %c, i32 0)
  %order = call i2 @llvm.scmp.i2.i13(i13 %odd, i13 %rotated)
  %above = call i64 @llvm.ucmp.i64.i13(i13 %odd, i13 %rotated)
  %1 = zext i13 %rotated to i64
  call void @show(i64 %1)
  %2 = sext i13 %product to i64
  call void @show(i64 %2)
  %3 = sext i2 %order to i64
  call void @show(i64 %3)
  call void @show(i64 %above)
  ret void
}

define i32 @main() {
entry:
  br label %loop
loop:
  %count = phi i64 [0, %entry], [%next, %loop]
  call void @funnels(i64 81985529216486895, i64 -1147797409030816545, i64 %count)
  %next = add i64 %count, 1
  %is_done = icmp eq i64 %next, 70
  br i1 %is_done, label %done, label %loop
done:
  %address = call ptr @llvm.ptrmask.p0.i64(ptr inttoptr (i64 4667 to ptr), i64 -16)
  %masked = ptrtoint ptr %address to i64
  call void @show(i64 %masked)
  %clamped = call i64 @llvm.fptosi.sat.i64.f64(double 1.0e300)
  call void @show(i64 %clamped)
  ret i32 0
}
