/* Prints the configs that tests/fingerprint/digest reads, each as a line of key=value words. */
#include <stdio.h>

#include "src/config/field.h"
#include "src/config/write.h"
#include "tests/property/draw.h"

static const char *const families[] = {"sm_90a", "sm_100a", "sm_89", "sm_120"};

static void print_random_cases(void)
{
    enum { EACH = 1000 };
    for (Target target = 0; target < TARGET_NATIVE; target++)
        for (int seed = 1; seed <= EACH; seed++) {
            Draw draw = draw_case(seed, target, (FeatureMask){0});
            Text line = {0};
            text_add(&line, "");
            for (Field field = 0; field < FIELD_COUNT; field++)
                if (config_is_set(&draw.config, field)) {
                    text_printf(&line, "%s%s=", line.length ? " " : "", config_key(field));
                    config_write_value(&draw.config, field, &line);
                }
            puts(line.data);
            text_free(&line);
        }
}

static void print_automatic_choices(void)
{
    static const char *const problems[] = {
        "kind=gemm",
        "epilogue=swiglu",
        "use_residual=true",
        "weights_constant=true",
        "scaling=row",
        "scaling=block128",
        "scaling=nvfp4",
        "alignment=2",
        "kind=grouped num_experts=8",
        "kind=mlp use_norm=true",
        "kind=moe num_experts=64 top_k=8",
    };
    static const char *const layers[] = {"N=4096 K=4096",  "N=1024 K=3072",  "N=3072 K=1024",
                                         "N=28672 K=4096", "N=4096 K=14336", "N=1536 K=8960"};
    for (int family = 0; family < COUNT_OF(families); family++)
        for (int problem = 0; problem < COUNT_OF(problems); problem++)
            for (int layer = 0; layer < COUNT_OF(layers); layer++)
                for (int m = 1; m < 9000; m += 1 + m * 3 / 4)
                    printf("target=%s %s M=%d %s\n", families[family], problems[problem], m,
                           layers[layer]);
}

static void print_values(const char *target, const char *kind, Field field)
{
    static const char *const numbers[] = {"0", "1", "2", "3", "64", NULL};
    static const char *const shapes[] = {"1x1x1",     "2x1x1",     "16x8x16", "64x64x16",
                                         "128x64x16", "64x128x64", "128x32",  NULL};
    const Domain *domain = &field_info[field].domain;
    for (const Word *word = domain->words; word && word->text; word++)
        if (domain_allows(domain, word) && word->text == config_word(field, word->value))
            printf("target=%s %s %s=%s\n", target, kind, config_key(field), word->text);
    const char *const *value = domain->form == FORM_SHAPE ? shapes : numbers;
    for (; !domain->words && *value; value++)
        printf("target=%s %s %s=%s\n", target, kind, config_key(field), *value);
}

/* Each key alone in each kind: what is accepted, and what is refused. */
static void print_single_keys(void)
{
    static const char *const kinds[] = {
        "kind=gemm",      "kind=grouped num_experts=4",     "kind=mlp",
        "kind=flatmm_sn", "kind=moe num_experts=4 top_k=2", "kind=rowwise use_norm=true",
    };
    for (int family = 0; family < COUNT_OF(families); family++)
        for (int kind = 0; kind < COUNT_OF(kinds); kind++)
            for (Field field = 0; field < FIELD_COUNT; field++)
                if (field != FIELD_TARGET && field != FIELD_KIND)
                    print_values(families[family], kinds[kind], field);
}

int main(void)
{
    print_random_cases();
    print_automatic_choices();
    print_single_keys();
    return 0;
}
