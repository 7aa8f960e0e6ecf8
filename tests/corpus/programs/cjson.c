/* cJSON as one module: `cjson ROUNDS` parses, searches, copies and prints a made-up document. */
#include "cJSON.c"

static char document[1 << 19];

static void write_document(void) {
    static const char *const names[] = {"plain text that goes on for a while", "tab\\there",
                                        "caf\\u00e9 \\ud83d\\ude00", "a \\\"quoted\\\" word", ""};
    char *at = document;
    at += sprintf(at, "[");
    for (unsigned i = 0; i < 1200; i++) {
        at += sprintf(at,
                      "%s\n  {\"name\": \"%s\", \"active\": %s, \"parent\": null, /* note */\n"
                      "   \"tags\": [\"%s\", \"%s\", [], {}], \"owner\": {\"Key\": \"k%x\", "
                      "\"flags\": [true, false, null, true]}, \"id\": %s}",
                      i ? "," : "", names[i % 5], i % 3 ? "true" : "false", names[i * 7 % 5],
                      names[i / 3 % 5], i * 2654435761U, i % 16 ? "\"none\"" : "-12.5e1");
    }
    sprintf(at, "]");
}

static unsigned digest(unsigned sum, const char *text) {
    while (*text) {
        sum = sum * 33 + (unsigned char)*text++;
    }
    return sum;
}

int main(int argc, char **argv) {
    static char copy[sizeof document];
    unsigned sum = 0;
    write_document();
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        cJSON_Minify(strcpy(copy, document));
        cJSON *tree = cJSON_Parse(copy), *item;
        char *text = round % 2 ? cJSON_Print(tree) : cJSON_PrintUnformatted(tree);
        cJSON *again = cJSON_Parse(text);
        if (!cJSON_Compare(tree, again, true)) {
            return 1;
        }
        cJSON_ArrayForEach(item, again) {
            sum = digest(
                sum, cJSON_GetObjectItem(cJSON_GetObjectItem(item, "OWNER"), "key")->valuestring);
        }
        sum = digest(sum, text);
        free(text);
        cJSON_Delete(tree);
        cJSON_Delete(again);
    }
    printf("%08x\n", sum);
    return 0;
}
