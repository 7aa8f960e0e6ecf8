; Names of the C library, with other meanings. peer.c defines the imports. main returns 0.
declare i64 @labs(i64)
declare i32 @toupper(i32)
@calls = external global i32

define i64 @strlen(ptr %text) noinline {
entry:
  br label %next
next:
  %i = phi i64 [ 0, %entry ], [ %after, %next ]
  %at = getelementptr i8, ptr %text, i64 %i
  %byte = load i8, ptr %at
  %after = add i64 %i, 1
  %ends = icmp eq i8 %byte, 0
  br i1 %ends, label %done, label %next
done:
  ret i64 %i
}

; It has a slot, which must not be cleared by a call of memset.
define internal void @fill(ptr %to, i8 %byte, i64 %size) noinline {
entry:
  %slot = alloca [64 x i8]
  store volatile ptr %slot, ptr %slot
  %none = icmp eq i64 %size, 0
  br i1 %none, label %done, label %next
next:
  %i = phi i64 [ 0, %entry ], [ %after, %next ]
  %at = getelementptr i8, ptr %to, i64 %i
  store i8 %byte, ptr %at
  %after = add i64 %i, 1
  %ends = icmp eq i64 %after, %size
  br i1 %ends, label %done, label %next
done:
  ret void
}

define ptr @memset(ptr %to, i32 %value, i64 %size) noinline {
  %byte = trunc i32 %value to i8
  call void @fill(ptr %to, i8 %byte, i64 %size)
  ret ptr %to
}

define i32 @abs(i32 %value) noinline {
  %more = add i32 %value, 100
  ret i32 %more
}

@unreachable = global [40 x i8] zeroinitializer
@rindex = thread_local global i64 1
@index = global i64 30

define i32 @main() {
  %size = load volatile i64, ptr @index
  call ptr @memset(ptr @unreachable, i32 1, i64 %size)
  %length = call i64 @strlen(ptr @unreachable)
  %own = call i32 @abs(i32 -5)
  store i32 0, ptr @calls
  %imported = call i64 @labs(i64 -5)
  call i32 @toupper(i32 97)
  %calls = load i32, ptr @calls
  %a = icmp ne i64 %length, 30
  %b = icmp ne i32 %own, 95
  %c = icmp ne i64 %imported, -4
  %d = icmp ne i32 %calls, 2
  %ab = or i1 %a, %b
  %cd = or i1 %c, %d
  %any = or i1 %ab, %cd
  %status = zext i1 %any to i32
  ret i32 %status
}
