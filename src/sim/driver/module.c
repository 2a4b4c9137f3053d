/* Libraries, modules and their functions. */
#include "src/sim/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Object object; /* its context owns it */
    Module *code;
    uint64_t library_id; /* or 0 */
} LoadedModule;

/* It is compiled when a context first asks for it, as with lazy loading. */
typedef struct {
    Object object;
    char *image;
    unsigned option_count;
    int *options;
    void **values;
} LoadedLibrary;

/* CUDA 11.n reads PTX 7.n, and so on, except that 12.6 brought no new PTX. */
static int newest_ptx(int driver_version)
{
    int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    return 10 * (major - 4) + minor - (major == 12 && minor >= 6);
}

static bool card_runs(const SimOptions *card, ModuleTarget target)
{
    int sm = 10 * card->major + card->minor;
    if (target.suffix == 'a')
        return sm == target.sm;
    bool same_family = card->major == target.sm / 10 && (sm == 101) == (target.sm == 101);
    return sm >= target.sm && (target.suffix != 'f' || same_family);
}

static Result check_target(ModuleTarget target)
{
    const SimOptions *card = driver_options();
    int newest = newest_ptx(card->driver_version);
    REQUIRE(target.version <= newest, UNSUPPORTED_PTX_VERSION,
            "Unsupported .version %d.%d; current version is '%d.%d'", target.version / 10,
            target.version % 10, newest / 10, newest % 10);
    REQUIRE(card_runs(card, target), INVALID_PTX, ".target sm_%d%.1s cannot run on sm_%d%d",
            target.sm, &target.suffix, card->major, card->minor);
    return CUDA_SUCCESS;
}

static void release_module(Object *object)
{
    module_free(((LoadedModule *)object)->code);
}

static Result compile(LoadedModule *module, const char *text)
{
    Report report = {0};
    module->code = module_parse(text, strlen(text), &report);
    REQUIRE_MEMORY(report.fault != FAULT_NO_MEMORY);
    REQUIRE(module->code, INVALID_PTX, "%s", report.text);
    module->object.release = release_module;
    return check_target(module_target(module->code));
}

static Result load(LoadedModule **loaded, const char *image)
{
    REQUIRE_POINTER(loaded);
    REQUIRE_POINTER(image);
    REQUIRE(strncmp(image, "\177ELF", 4) != 0, NO_BINARY_FOR_GPU,
            "the simulator runs PTX, not cubins");
    LoadedModule *module = object_new(OBJECT_MODULE, sizeof *module, &context_current()->object);
    REQUIRE_MEMORY(module);
    Result result = compile(module, image);
    if (result == CUDA_SUCCESS)
        *loaded = module;
    else
        object_delete(&module->object);
    return result;
}

/* A log's size option follows its buffer option, and is replaced by the length written. */
static void write_log(unsigned count, const int *options, void **values, int buffer_option,
                      const char *text)
{
    char *buffer = NULL;
    void **size = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == buffer_option)
            buffer = values[i];
        if (options[i] == buffer_option + 1)
            size = &values[i];
    }
    if (!buffer || !size || !*size)
        return;
    (void)snprintf(buffer, (uint32_t)(uintptr_t)*size, "%s", text);
    *size = memory_host(strlen(buffer));
}

static Result load_with_options(LoadedModule **module, const void *image, unsigned option_count,
                                const int *options, void **values)
{
    enum { INFO_LOG_BUFFER = 3, ERROR_LOG_BUFFER = 5 };

    REQUIRE(option_count == 0 || (options && values), INVALID_VALUE, "the options are null");
    Result result = load(module, image);
    write_log(option_count, options, values, INFO_LOG_BUFFER, "");
    write_log(option_count, options, values, ERROR_LOG_BUFFER, result ? sm100sim_report() : "");
    return result;
}

EXPORT Result cuModuleLoadData(LoadedModule **module, const void *image)
{
    ENTER(NEEDS_NO_CAPTURE);
    return load(module, image);
}

EXPORT Result cuModuleLoadDataEx(LoadedModule **module, const void *image, unsigned option_count,
                                 int *options, void **values)
{
    ENTER(NEEDS_NO_CAPTURE);
    return load_with_options(module, image, option_count, options, values);
}

EXPORT Result cuModuleUnload(LoadedModule *module)
{
    ENTER(NEEDS_NO_CAPTURE);
    return object_destroy(module, OBJECT_MODULE);
}

static void release_library(Object *object)
{
    free(((LoadedLibrary *)object)->image);
}

EXPORT Result cuLibraryLoadData(LoadedLibrary **loaded, const void *image, int *options,
                                void **values, unsigned option_count, const int *load_options,
                                void **load_values, unsigned load_count)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(loaded);
    REQUIRE_POINTER(image);
    REQUIRE(!load_options && !load_values && !load_count, NOT_SUPPORTED,
            "the simulator has no options for libraries");
    LoadedLibrary *library = object_new(OBJECT_LIBRARY, sizeof *library, NULL);
    REQUIRE_MEMORY(library);
    *library = (LoadedLibrary){library->object, strdup(image), option_count, options, values};
    library->object.release = release_library;
    REQUIRE_MEMORY(library->image);
    *loaded = library;
    return CUDA_SUCCESS;
}

/* In the context, or in any if that is NULL. */
static LoadedModule *module_of(const LoadedLibrary *library, const Context *context)
{
    LoadedModule *it = object_next(OBJECT_MODULE, NULL);
    while (it && (it->library_id != library->object.id ||
                  (context && it->object.owner != &context->object)))
        it = object_next(OBJECT_MODULE, it);
    return it;
}

EXPORT Result cuLibraryGetModule(LoadedModule **module, LoadedLibrary *library)
{
    ENTER(NEEDS_NO_CAPTURE);
    REQUIRE_POINTER(module);
    TRY(object_check(library, OBJECT_LIBRARY));
    *module = module_of(library, context_current());
    if (!*module)
        TRY(load_with_options(module, library->image, library->option_count, library->options,
                              library->values));
    (*module)->library_id = library->object.id;
    return CUDA_SUCCESS;
}

EXPORT Result cuLibraryUnload(LoadedLibrary *library)
{
    ENTER(NEEDS_INIT);
    TRY(object_check(library, OBJECT_LIBRARY));
    for (LoadedModule *module = NULL; (module = module_of(library, NULL));)
        object_delete(&module->object);
    return object_destroy(library, OBJECT_LIBRARY);
}

static Result function_of(LoadedModule *module, const Entry *entry, Function **function)
{
    for (*function = NULL; (*function = object_next(OBJECT_FUNCTION, *function));)
        if ((*function)->entry == entry)
            return CUDA_SUCCESS;
    *function = object_new(OBJECT_FUNCTION, sizeof **function, &module->object);
    REQUIRE_MEMORY(*function);
    (*function)->entry = entry;
    if (entry->static_shared_bytes < DEFAULT_SHARED_BYTES)
        (*function)->max_dynamic_shared_bytes = DEFAULT_SHARED_BYTES - entry->static_shared_bytes;
    return CUDA_SUCCESS;
}

EXPORT Result cuModuleGetFunction(Function **function, LoadedModule *module, const char *name)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(function);
    REQUIRE_POINTER(name);
    TRY(object_check(module, OBJECT_MODULE));
    const Entry *entry = module_entry(module->code, name);
    REQUIRE(entry, NOT_FOUND, "the module has no entry named %s", name);
    return function_of(module, entry, function);
}

EXPORT Result cuModuleGetFunctionCount(unsigned *count, LoadedModule *module)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(count);
    TRY(object_check(module, OBJECT_MODULE));
    *count = 0;
    while (module_entry_at(module->code, *count))
        ++*count;
    return CUDA_SUCCESS;
}

EXPORT Result cuModuleEnumerateFunctions(Function **functions, unsigned count, LoadedModule *module)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(functions);
    TRY(object_check(module, OBJECT_MODULE));
    for (unsigned i = 0; i < count && module_entry_at(module->code, i); i++)
        TRY(function_of(module, module_entry_at(module->code, i), &functions[i]));
    return CUDA_SUCCESS;
}

EXPORT Result cuFuncGetParamInfo(Function *function, size_t index, size_t *offset, size_t *bytes)
{
    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(offset);
    TRY(object_check(function, OBJECT_FUNCTION));
    const Entry *entry = function->entry;
    REQUIRE(index < entry->param_count, INVALID_VALUE, "%s has only %u parameters", entry->name,
            entry->param_count);
    *offset = entry->params[index].offset;
    if (bytes)
        *bytes = entry->params[index].bytes;
    return CUDA_SUCCESS;
}

uint32_t function_max_threads(const Function *function)
{
    uint32_t limit = entry_thread_limit(function->entry);
    return limit ? limit : MAX_THREADS;
}

EXPORT Result cuFuncSetAttribute(Function *function, int attribute, int value)
{
    enum { MAX_DYNAMIC_SHARED_BYTES = 8, SHARED_CARVEOUT = 9, LARGE_CLUSTERS = 14 };

    ENTER(NEEDS_INIT);
    TRY(object_check(function, OBJECT_FUNCTION));
    int64_t room = (int64_t)device_max_shared_bytes() - function->entry->static_shared_bytes;
    switch (attribute) {
    case MAX_DYNAMIC_SHARED_BYTES:
        REQUIRE(value >= 0 && value <= room, INVALID_VALUE,
                "%d bytes of dynamic shared memory; the card has room for %d", value, (int)room);
        function->max_dynamic_shared_bytes = (uint32_t)value;
        return CUDA_SUCCESS;
    case SHARED_CARVEOUT:
        REQUIRE(value >= -1 && value <= 100, INVALID_VALUE, "a carveout is -1 or a percentage");
        return CUDA_SUCCESS;
    case LARGE_CLUSTERS:
        function->large_clusters = value != 0;
        return CUDA_SUCCESS;
    default:
        driver_explain("the simulator cannot set function attribute %d", attribute);
        return CUDA_ERROR_INVALID_VALUE;
    }
}
