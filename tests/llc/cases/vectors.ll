; Vector addresses, masked accesses, reductions and rearrangements.
declare void @show(i64)
declare void @show_float(double)
declare void @show_bytes(ptr, i32)

@items = global [4 x {i16, i32}] [{i16, i32} {i16 1, i32 10}, {i16, i32} {i16 2, i32 20},
                                  {i16, i32} {i16 3, i32 30}, {i16, i32} {i16 4, i32 40}]
@words = global [4 x i32] [i32 5, i32 6, i32 7, i32 8]

define void @show_lanes(<4 x i32> %vector) {
  %slot = alloca <4 x i32>
  store <4 x i32> %vector, ptr %slot
  call void @show_bytes(ptr %slot, i32 16)
  ret void
}

define void @masked(<4 x i32> %indices) {
  %mask = icmp slt <4 x i32> %indices, splat (i32 4)
  %pointers = getelementptr {i16, i32}, ptr @items, <4 x i32> %indices, <4 x i32> splat (i32 1)
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %pointers, <4 x i1> %mask, <4 x i32> splat (i32 -1))
  call void @show_lanes(<4 x i32> %gathered)
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %indices, <4 x ptr> align 4 %pointers, <4 x i1> %mask)
  call void @show_bytes(ptr @items, i32 32)
  %loaded = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @words, <4 x i1> %mask, <4 x i32> %indices)
  call void @show_lanes(<4 x i32> %loaded)
  %expanded = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @words, <4 x i1> %mask, <4 x i32> zeroinitializer)
  call void @show_lanes(<4 x i32> %expanded)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %gathered, ptr align 4 @words, <4 x i1> %mask)
  call void @show_bytes(ptr @words, i32 16)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %indices, ptr @words, <4 x i1> %mask)
  call void @show_bytes(ptr @words, i32 16)
  %is_off = xor <4 x i1> %mask, splat (i1 true)
  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %is_off, i1 false)
  call void @show(i64 %first)
  %active = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i64(i64 %first, i64 4)
  %last = call i32 @llvm.experimental.vector.extract.last.active.v4i32(<4 x i32> %loaded, <4 x i1> %active, i32 -1)
  %shown = zext i32 %last to i64
  call void @show(i64 %shown)
  %bits = bitcast <4 x i1> %mask to i4
  %number = zext i4 %bits to i64
  call void @show(i64 %number)
  ret void
}

define void @rearranged(<4 x i32> %vector, i32 %lane) {
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %vector)
  call void @show_lanes(<4 x i32> %reversed)
  %half = call <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32> %vector, i64 2)
  %joined = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> %reversed, <2 x i32> %half, i64 0)
  call void @show_lanes(<4 x i32> %joined)
  %parts = call {<2 x i32>, <2 x i32>} @llvm.vector.deinterleave2.v4i32(<4 x i32> %vector)
  %odd = extractvalue {<2 x i32>, <2 x i32>} %parts, 1
  %woven = call <4 x i32> @llvm.vector.interleave2.v4i32(<2 x i32> %odd, <2 x i32> %half)
  call void @show_lanes(<4 x i32> %woven)
  %picked = extractelement <4 x i32> %vector, i32 %lane
  %replaced = insertelement <4 x i32> %reversed, i32 %picked, i32 %lane
  call void @show_lanes(<4 x i32> %replaced)
  %shifted = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %vector, <4 x i32> %reversed, <4 x i32> <i32 0, i32 1, i32 31, i32 40>)
  call void @show_lanes(<4 x i32> %shifted)
  ret void
}

define void @reduced(<4 x double> %numbers, <4 x i64> %integers) {
  %sum = call double @llvm.vector.reduce.fadd.v4f64(double 1.0e17, <4 x double> %numbers)
  call void @show_float(double %sum)
  %least = call i64 @llvm.vector.reduce.smin.v4i64(<4 x i64> %integers)
  call void @show(i64 %least)
  %sines = call <4 x double> @llvm.sin.v4f64(<4 x double> %numbers)
  %powers = call <4 x double> @llvm.powi.v4f64.i32(<4 x double> %sines, i32 2)
  %most = call double @llvm.vector.reduce.fmax.v4f64(<4 x double> %powers)
  call void @show_float(double %most)
  %is_negative = call <4 x i1> @llvm.is.fpclass.v4f64(<4 x double> %numbers, i32 8)
  %flags = zext <4 x i1> %is_negative to <4 x i32>
  call void @show_lanes(<4 x i32> %flags)
  ret void
}

define i32 @main() {
  call void @masked(<4 x i32> <i32 3, i32 1000000000, i32 0, i32 2>)
  call void @rearranged(<4 x i32> <i32 1, i32 -2, i32 3, i32 -4>, i32 2)
  call void @reduced(<4 x double> <double 3.0, double 5.0, double -1.0e17, double 7.0>,
                     <4 x i64> <i64 4, i64 -9, i64 2, i64 0>)
  ret i32 0
}
