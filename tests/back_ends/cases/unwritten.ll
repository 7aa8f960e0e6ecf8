; Memory that was never written keeps its bytes from one read to the next. main returns 0.
declare ptr @malloc(i64)
declare i32 @is_sum(i64, i64, i64)
@size = global i64 100

; A compiler that takes the word for undefined gives unrelated arguments.
define internal i32 @check(ptr %memory) alwaysinline {
  %at = getelementptr i8, ptr %memory, i64 8
  %word = load i64, ptr %at
  %flipped = xor i64 %word, 21
  %again = load i64, ptr %at
  %low = and i64 %again, 21
  %high = or i64 %again, 21
  %holds = call i32 @is_sum(i64 %high, i64 %flipped, i64 %low)
  ret i32 %holds
}

define i32 @main() {
  %small = alloca [16 x i8], align 8
  %large = alloca [200 x i8], align 8
  %size = load volatile i64, ptr @size
  %dynamic = alloca i8, i64 %size, align 8
  %heap = call ptr @malloc(i64 100)
  %a = call i32 @check(ptr %small)
  %b = call i32 @check(ptr %large)
  %c = call i32 @check(ptr %dynamic)
  %d = call i32 @check(ptr %heap)
  %ab = and i32 %a, %b
  %cd = and i32 %c, %d
  %all = and i32 %ab, %cd
  %status = xor i32 %all, 1
  ret i32 %status
}
