; System calls as Zig writes them: an error is a negative result, and errno stays as it was.
declare void @show(i64)
declare ptr @__errno_location()

@line = constant [6 x i8] c"hello\0A"

define void @write_to(i64 %file) {
  %result = call i64 asm sideeffect "syscall", "={rax},{rax},{rdi},{rsi},{rdx},~{memory},~{rcx},~{r11}"(i64 1, i64 %file, ptr @line, i64 6)
  call void @show(i64 %result)
  ret void
}

define i32 @main() {
  call void @write_to(i64 1)
  %errno = call ptr @__errno_location()
  store i32 77, ptr %errno
  call void @write_to(i64 -5)
  %kept = load i32, ptr %errno
  %shown = zext i32 %kept to i64
  call void @show(i64 %shown)
  ret i32 0
}
