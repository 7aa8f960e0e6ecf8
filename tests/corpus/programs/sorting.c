/* `sorting ROUNDS`: quicksort of integers, heapsort of records, merge sort of a list through a
 * comparison callback, radix sort, a sort of strings, and binary searches. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT = 20000
};

typedef struct record {
    double weight;
    int key;
    short kind;
} record;

typedef struct node {
    struct node *next;
    int64_t key;
} node;

static uint64_t noise = 88172645463325252U;

static uint32_t next_random(void) {
    noise ^= noise << 13;
    noise ^= noise >> 7;
    noise ^= noise << 17;
    return (uint32_t)(noise >> 20);
}

static void swap(int *a, int *b) {
    int held = *a;
    *a = *b;
    *b = held;
}

static void quicksort(int *items, int low, int high) {
    while (high - low > 12) {
        int pivot = items[low + (high - low) / 2], i = low, j = high;
        while (i <= j) {
            while (items[i] < pivot) {
                i++;
            }
            while (items[j] > pivot) {
                j--;
            }
            if (i <= j) {
                swap(&items[i++], &items[j--]);
            }
        }
        quicksort(items, low, j);
        low = i;
    }
    for (int i = low + 1; i <= high; i++) {
        int item = items[i], j = i;
        for (; j > low && items[j - 1] > item; j--) {
            items[j] = items[j - 1];
        }
        items[j] = item;
    }
}

static int is_before(const record *a, const record *b) {
    return a->kind != b->kind ? a->kind < b->kind : a->key < b->key;
}

static void sift(record *items, size_t root, size_t count) {
    record item = items[root];
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        if (child + 1 < count && is_before(&items[child], &items[child + 1])) {
            child++;
        }
        if (!is_before(&item, &items[child])) {
            break;
        }
        items[root] = items[child];
    }
    items[root] = item;
}

static void heap_sort(record *items, size_t count) {
    for (size_t i = count / 2; i-- > 0;) {
        sift(items, i, count);
    }
    while (count > 1) {
        record top = items[0];
        items[0] = items[--count];
        items[count] = top;
        sift(items, 0, count);
    }
}

static int ascending(const node *a, const node *b) {
    return (a->key > b->key) - (a->key < b->key);
}

static int descending(const node *a, const node *b) {
    return ascending(b, a);
}

static node *merge_sort(node *list, size_t count, int (*compare)(const node *, const node *)) {
    if (count == 1) {
        list->next = NULL;
        return list;
    }
    node *right = list, *merged, **tail = &merged;
    for (size_t i = 0; i < count / 2; i++) {
        right = right->next;
    }
    node *left = merge_sort(list, count / 2, compare);
    for (right = merge_sort(right, count - count / 2, compare); left && right;) {
        if (compare(left, right) <= 0) {
            *tail = left;
            left = left->next;
        } else {
            *tail = right;
            right = right->next;
        }
        tail = &(*tail)->next;
    }
    *tail = left ? left : right;
    return merged;
}

static void radix_sort(uint32_t *items, uint32_t *spare, int count) {
    for (int shift = 0; shift < 32; shift += 8) {
        int starts[257] = {0};
        for (int i = 0; i < count; i++) {
            starts[(items[i] >> shift & 255) + 1]++;
        }
        for (int digit = 0; digit < 256; digit++) {
            starts[digit + 1] += starts[digit];
        }
        for (int i = 0; i < count; i++) {
            spare[starts[items[i] >> shift & 255]++] = items[i];
        }
        memcpy(items, spare, count * sizeof *items);
    }
}

/* Three-way quicksort on the letter at `depth`. */
static void sort_strings(const char **items, int count, int depth) {
    if (count < 2) {
        return;
    }
    int less = 0, more = count, pivot = items[count / 2][depth];
    for (int i = 0; i < more;) {
        const char *item = items[i];
        int other = item[depth] < pivot ? less++ : item[depth] > pivot ? --more : i;
        items[i] = items[other];
        items[other] = item;
        i += item[depth] <= pivot;
    }
    sort_strings(items, less, depth);
    if (pivot) {
        sort_strings(items + less, more - less, depth + 1);
    }
    sort_strings(items + more, count - more, depth);
}

static int lower_bound(const int *items, int count, int key) {
    int low = 0, high = count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (items[middle] < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

int main(int argc, char **argv) {
    static int integers[COUNT];
    static uint32_t words[COUNT], spare[COUNT];
    static record records[COUNT];
    static node nodes[COUNT];
    static char letters[COUNT + 1];
    static const char *strings[COUNT];
    uint32_t sum = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        for (int i = 0; i < COUNT; i++) {
            integers[i] = (int)(next_random() % 1000000);
            words[i] = next_random();
            records[i] = (record){i, (int)next_random(), (short)(i % 3)};
            nodes[i] = (node){&nodes[i + 1], next_random()};
            letters[i] = (char)(words[i] % 13 ? 'a' + words[i] % 5 : 0);
            strings[i] = &letters[i];
        }
        quicksort(integers, 0, COUNT - 1);
        heap_sort(records, COUNT);
        radix_sort(words, spare, COUNT);
        sort_strings(strings, COUNT, 0);
        const node *list = merge_sort(nodes, COUNT, round % 2 ? ascending : descending);
        for (int i = 0; i < COUNT; i++, list = list->next) {
            sum = sum * 31 + (uint32_t)lower_bound(integers, COUNT, (int)(words[i] % 1000000)) +
                  (uint32_t)records[i].weight + (uint32_t)list->key + (uint32_t)*strings[i];
        }
    }
    printf("%08x\n", sum);
    return 0;
}
