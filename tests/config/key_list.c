/* Prints the last part of doc/config.md from the field table. */
#include <stdio.h>

#include "src/config/field.h"
#include "src/config/write.h"

static void write_row(Field field, Text *out)
{
    text_printf(out, "| `%s`", config_key(field));
    for (const Alias *alias = field_aliases; alias < field_aliases + field_alias_count; alias++)
        if (alias->field == field && alias->meaning == ALIAS_SAME)
            text_printf(out, ", `%s`", alias->key);
    text_add(out, " | ");
    domain_describe(&field_info[field].domain, out);
    text_add(out, " | ");
    config_write_value(&config_unsaid, field, out);
    text_printf(out, " | %s |\n", field_info[field].help);
}

int main(void)
{
    Text out = {0};
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (field == 0 || (field_info[field].group == GROUP_CHOICE &&
                           field_info[field - 1].group != GROUP_CHOICE))
            text_printf(&out, "\n### %s\n\n| Key | Values | Default | Meaning |\n%s\n",
                        field ? "How it is computed" : "What is computed",
                        "| --- | --- | --- | --- |");
        write_row(field, &out);
    }
    bool failed = out.failed || fputs(out.data, stdout) == EOF;
    text_free(&out);
    return failed;
}
