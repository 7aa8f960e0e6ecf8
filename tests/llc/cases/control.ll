; Block orders, phis and labels that clang seldom makes.
declare void @show(i64) nounwind

@table = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]
@own = thread_local global i64 7
@distances = constant [2 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@labels, %second) to i64),
                      i64 ptrtoint (ptr blockaddress(@labels, %first) to i64)) to i32)]
@never = constant ptr blockaddress(@labels, %unreached)

; Uses come before their definitions in the text, and an unreachable block feeds a phi.
define i64 @backwards(i64 %x) {
entry:
  br label %top
last:
  %result = phi i64 [%doubled, %middle], [%self, %unreached]
  %sum = add i64 %result, %next
  ret i64 %sum
unreached:
  %self = add i64 %self, 1
  br label %last
middle:
  %doubled = shl i64 %next, 1
  br label %last
top:
  %next = add i64 %x, 1
  br label %middle
}

; Branches on constants, whose dead edges led to a phi and to a function that does not exist.
declare void @missing() nounwind
define i64 @decided(i64 %x) {
entry:
  %known = call i1 @llvm.is.constant.i64(i64 %x)
  br i1 %known, label %dead, label %second
dead:
  call void @missing()
  br label %join
second:
  br i1 false, label %join, label %third
third:
  %is_odd = trunc i64 %x to i1
  br i1 %is_odd, label %fourth, label %join
fourth:
  br i1 true, label %join, label %join
join:
  %result = phi i64 [1, %dead], [2, %second], [3, %third], [4, %fourth], [4, %fourth]
  ret i64 %result
}

; Constant expressions as phi inputs, one predecessor named twice, and a thread-local address.
define i64 @constant_inputs(i32 %x) {
entry:
  switch i32 %x, label %other [i32 1, label %join  i32 2, label %join  i32 3, label %local]
other:
  br label %join
local:
  br label %join
join:
  %address = phi ptr [getelementptr (i64, ptr @table, i64 2), %entry],
                     [getelementptr (i64, ptr @table, i64 2), %entry], [@own, %local],
                     [inttoptr (i64 add (i64 ptrtoint (ptr @table to i64), i64 24) to ptr), %other]
  %value = load i64, ptr %address
  ret i64 %value
}

; One constant expression in two blocks, neither of which dominates the other.
define i64 @shared_expression(i1 %which) {
  br i1 %which, label %left, label %right
left:
  %a = sub i64 add (i64 ptrtoint (ptr @table to i64), i64 5), ptrtoint (ptr @table to i64)
  ret i64 %a
right:
  %b = sub i64 ptrtoint (ptr @table to i64), add (i64 ptrtoint (ptr @table to i64), i64 5)
  ret i64 %b
}

define i64 @labels(i64 %index) {
  %slot = getelementptr i32, ptr @distances, i64 %index
  %distance = load i32, ptr %slot
  %address = getelementptr i8, ptr blockaddress(@labels, %first), i32 %distance
  indirectbr ptr %address, [label %first, label %second]
first:
  ret i64 1
second:
  ret i64 2
unreached:
  ret i64 3
}

define i64 @wide_switch(i128 %x) {
  switch i128 %x, label %none [i128 18446744073709551616, label %high  i128 0, label %low]
high:
  ret i64 1
low:
  ret i64 2
none:
  ret i64 3
}

; Each out-of-range operation is poison, but is not the one selected.
define i64 @speculated(i64 %count, double %number) {
  %wide_count = zext i64 %count to i512
  %wide = shl i512 -1, %wide_count
  %a = trunc i512 %wide to i64
  %b = lshr i64 -1, %count
  %c = fptosi double %number to i64
  %d = shl i64 1, 200
  %e = fptoui double 1.0e300 to i64
  %ab = xor i64 %a, %b
  %cd = xor i64 %c, %d
  %abcd = xor i64 %ab, %cd
  %all = xor i64 %abcd, %e
  %fits = icmp ult i64 %count, 64
  %result = select i1 %fits, i64 %all, i64 5
  ret i64 %result
}

define internal fastcc i64 @pair_used_whole(i8 %x) {
  %pair = call {i8, i1} @llvm.uadd.with.overflow.i8(i8 %x, i8 200)
  %sum = extractvalue {i8, i1} %pair, 0
  %frozen = freeze {i8, i1} %pair
  %carry = extractvalue {i8, i1} %frozen, 1
  %low = zext i8 %sum to i64
  %result = select i1 %carry, i64 %low, i64 -1
  ret i64 %result
}

define i64 @second_extra(i32 %count, ...) {
  %list = alloca [32 x i8], align 16
  call void @llvm.va_start(ptr %list)
  %first = va_arg ptr %list, i32
  %second = va_arg ptr %list, i64
  call void @llvm.va_end(ptr %list)
  ret i64 %second
}

; Nothing here can unwind, so the landing pad is never reached.
define i64 @invoking() personality ptr @main {
entry:
  %first = invoke i64 @backwards(i64 1) to label %next unwind label %pad
next:
  %second = invoke i64 @backwards(i64 %first) to label %done unwind label %pad
pad:
  %exception = landingpad {ptr, i32} cleanup
  br label %done
done:
  %result = phi i64 [%second, %next], [0, %pad]
  ret i64 %result
}

define i32 @main() {
  %1 = call i64 @backwards(i64 4)
  call void @show(i64 %1)
  %2 = call i64 @constant_inputs(i32 2)
  call void @show(i64 %2)
  %3 = call i64 @constant_inputs(i32 3)
  call void @show(i64 %3)
  %4 = call i64 @constant_inputs(i32 4)
  call void @show(i64 %4)
  %5 = call i64 @shared_expression(i1 false)
  call void @show(i64 %5)
  %6 = call i64 @labels(i64 0)
  call void @show(i64 %6)
  %7 = call i64 @labels(i64 1)
  call void @show(i64 %7)
  %8 = call i64 @wide_switch(i128 18446744073709551616)
  call void @show(i64 %8)
  %9 = call i64 @speculated(i64 1000000000000, double 1.0e300)
  call void @show(i64 %9)
  %10 = call fastcc i64 @pair_used_whole(i8 100)
  call void @show(i64 %10)
  %11 = call i64 (i32, ...) @second_extra(i32 2, i32 8, i64 9)
  call void @show(i64 %11)
  %odd = call i64 @decided(i64 1)
  call void @show(i64 %odd)
  %even = call i64 @decided(i64 2)
  call void @show(i64 %even)
  %invoked = call i64 @invoking()
  call void @show(i64 %invoked)
  ; A label of a function that has been built already.
  %label = freeze ptr blockaddress(@backwards, %middle)
  %is_set = icmp ne ptr %label, null
  %12 = zext i1 %is_set to i64
  call void @show(i64 %12)
  ret i32 0
}
