#include "src/base/math.h"
#include "src/cli/cli.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"explain", command_explain}, {"check", command_check}, {"bench", command_bench},
    {"tune", command_tune},       {"sim", command_sim},
};

int main(int argc, char **argv)
{
    for (int i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (!strcmp(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    return command_emit(argc, argv);
}
