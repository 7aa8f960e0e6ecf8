; Rotations and float conversions of a width on which LLVM 22 may abort. main returns 0.
@value = global i200 u0x123456789ABCDEFFEDCBA98765432100F1E2D3C4B5A6978C3

; A compiler that merges the two would rotate by a variable.
define i1 @rotates(i1 %little) noinline {
entry:
  %value = load i200, ptr @value
  br i1 %little, label %near, label %far
near:
  %by_3 = call i200 @llvm.fshl.i200(i200 %value, i200 %value, i200 3)
  br label %both
far:
  %by_77 = call i200 @llvm.fshl.i200(i200 %value, i200 %value, i200 77)
  br label %both
both:
  %rotated = phi i200 [ %by_3, %near ], [ %by_77, %far ]
  %wanted = select i1 %little, i200 u0x91A2B3C4D5E6F7FF6E5D4C3B2A1908078F169E25AD34BC618,
                               i200 u0x97530ECA864201E3C5A7896B4D2F18602468ACF13579BDFFDB
  %same = icmp eq i200 %rotated, %wanted
  ret i1 %same
}

define i32 @main() {
  %near = call i1 @rotates(i1 true)
  %far = call i1 @rotates(i1 false)
  %value = load volatile i200, ptr @value
  %real = sitofp i200 %value to double
  %back = call i200 @llvm.fptosi.sat.i200.f64(double %real)
  %rounds = icmp eq i200 %back, u0x123456789ABCDF00000000000000000000000000000000000
  %turns = and i1 %near, %far
  %all = and i1 %turns, %rounds
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}
