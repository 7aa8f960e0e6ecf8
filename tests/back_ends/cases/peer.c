/* The imports of the cases. Compile it with -fno-builtin. */
int calls;

long labs(long value) {
    calls++;
    return value + 1;
}

int toupper(int value) {
    calls++;
    return value;
}

int is_sum(unsigned long sum, unsigned long first, unsigned long second) {
    return sum == first + second;
}
