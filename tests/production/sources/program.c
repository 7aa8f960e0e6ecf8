/* Input for gdb. front_ends.c names its lines. */
typedef struct node { struct node *next; short grid[2][3]; unsigned low : 3, high : 9; } node;
typedef union either { float real; unsigned bits; } either;
typedef struct large { long words[5]; } large;
enum mood { GLUM = -1, GLAD = 7 };
_Thread_local int own = 11;
const char *const greeting = "hello";
volatile int sink;

static int twice(int number) {
    static int calls = 40;
    sink = calls++;
    return 2 * number;
}

__attribute__((noinline)) int wander(node *at, large copy, enum mood mood, int count) {
    int lengths[count];
    either mixed = {.real = 1.5F};
    int (*function)(int) = twice;
    for (int i = 0; i < count; i++) {
        _Bool is_last = i == count - 1;
        lengths[i] = is_last ? twice(at->high) : function(mood);
    }
    return lengths[count - 1] + (int)copy.words[4] + (mixed.bits != 0) + own;
}

int main(void) {
    node first = {&first, {{1, 2, 3}, {4, 5, 6}}, 5, 300};
    sink = wander(&first, (large){{1, 2, 3, 4, 5}}, GLUM, sink + 2);
    return sink != 617;
}
