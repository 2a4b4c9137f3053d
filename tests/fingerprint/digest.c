/*
 * For each line of key=value words on the standard input, prints the hash in its kernels' names and
 * digests of its PTX, its contract and its resolved config; or that it is refused. Two builds that
 * print the same lines emit the same bytes. The digests leave the hash out.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "emit/emit.h"
#include "src/base/hash.h"
#include "src/config/reader.h"
#include "src/config/write.h"
#include "src/plan/plan.h"
#include "src/plan/spec/contract_write.h"

static Plan plan;

static void print_digest(Text *text, const char *name)
{
    for (char *at = text->data; (at = strstr(at, name));)
        memset(at, 'x', strlen(name));
    printf(" %016" PRIx64, hash_bytes(text->data, text->length, 0));
    text_free(text);
}

static Status print_fingerprint(char *words)
{
    Config config;
    config_init(&config);
    for (char *word = NULL; (word = strtok_r(words, " \n", &words));)
        TRY(config_read_word(&config, word, NULL));
    TRY(plan_make(&plan, &config, NULL, NULL));
    Text ptx = {0}, contract = {0}, resolved = {0};
    TRY(emit_ptx(&plan, &ptx, NULL));
    contract_write_json(&plan.contract, &contract);
    config_write(&plan.config, NULL, &resolved);
    char name[17];
    snprintf(name, sizeof name, "%016" PRIx64, plan.hash);
    printf("%s", name);
    print_digest(&ptx, name);
    print_digest(&contract, name);
    print_digest(&resolved, name);
    return SM100EMIT_OK;
}

int main(void)
{
    for (char line[4096], words[sizeof line]; fgets(line, sizeof line, stdin);) {
        Status status = print_fingerprint(strcpy(words, line));
        printf("%s | %s", !status ? "" : status == SM100EMIT_ECONFIG ? "refused" : "failed", line);
    }
    return 0;
}
