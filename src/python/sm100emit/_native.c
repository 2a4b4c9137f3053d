/* The public C API for Python's stable ABI. It knows a tensor only by its attributes. */
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <sm100emit.h>
#include <stdbool.h>

#define SLOT(name)                               \
    {                                            \
#name, offsetof(sm100emit_problem, name) \
    }
static const struct {
    const char *name;
    size_t offset;
} slots[] = {
    SLOT(a),
    SLOT(b),
    SLOT(c),
    SLOT(bias),
    SLOT(residual),
    SLOT(scale_a),
    SLOT(scale_b),
    SLOT(offsets),
    SLOT(global_scale_a),
    SLOT(global_scale_b),
    SLOT(b2),
    SLOT(topk_ids),
    SLOT(topk_weights),
    SLOT(expert_map),
    SLOT(norm_weight),
    SLOT(b_part2),
    SLOT(b_part3),
    SLOT(bias_part2),
    SLOT(bias_part3),
    SLOT(bias2),
    SLOT(scale_b2),
    SLOT(scale_c),
    SLOT(zero_b),
    SLOT(zero_b2),
    SLOT(global_scale_b2),
    SLOT(global_scale_c),
    SLOT(exceptions),
    SLOT(exceptions2),
};
enum { SLOT_COUNT = sizeof slots / sizeof *slots, WORKSPACE_ALIGNMENT = 256 };

/* A problem that lacks only its addresses and stream. Tensor i goes to offsets[i]. */
typedef struct {
    sm100emit_config *config;
    sm100emit_problem problem;
    size_t offsets[SLOT_COUNT];
    Py_ssize_t count;
} PythonCall;

static struct {
    PyObject *data_ptr, *shape, *stride, *dtype, *device, *requires_grad;
} names;

static PyObject *raise_error(const sm100emit_error *err)
{
    PyObject *type = PyExc_RuntimeError;
    if (err->status == SM100EMIT_ECONFIG || err->status == SM100EMIT_EARGUMENT)
        type = PyExc_ValueError;
    if (err->status == SM100EMIT_ENOMEM)
        type = PyExc_MemoryError;
    return PyErr_Format(type, "%s", err->message);
}

static sm100emit_tensor *tensor_at(sm100emit_problem *problem, size_t offset)
{
    return (sm100emit_tensor *)((char *)problem + offset);
}

static void free_call(PyObject *capsule)
{
    PythonCall *call = PyCapsule_GetPointer(capsule, NULL);
    sm100emit_config_free(call->config);
    PyMem_Free(call);
}

static int add_operand(PythonCall *call, PyObject *operand)
{
    const char *name = NULL;
    long long batch = 0, row = 0, column = 0;
    if (!PyArg_ParseTuple(operand, "sLLL", &name, &batch, &row, &column))
        return -1;
    for (int i = 0; i < SLOT_COUNT && call->count < SLOT_COUNT; i++)
        if (strcmp(name, slots[i].name) == 0) {
            call->offsets[call->count++] = slots[i].offset;
            *tensor_at(&call->problem, slots[i].offset) =
                (sm100emit_tensor){NULL, row, column, batch};
            return 0;
        }
    PyErr_Format(PyExc_KeyError, "no room for a tensor named %s", name);
    return -1;
}

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text = NULL;
    long long m = 0, n = 0, k = 0, global_experts = 0;
    float eps = 0;
    PyObject *operands = NULL;
    if (!PyArg_ParseTuple(args, "s(LLL)LfO!", &text, &m, &n, &k, &global_experts, &eps,
                          &PyList_Type, &operands))
        return NULL;
    PythonCall *call = PyMem_Malloc(sizeof *call);
    PyObject *capsule = call ? PyCapsule_New(call, NULL, free_call) : NULL;
    if (!capsule) {
        PyMem_Free(call);
        return PyErr_NoMemory();
    }
    *call = (PythonCall){.problem = sm100emit_problem_of(m, n, k)};
    call->problem.global_experts = global_experts;
    call->problem.eps = eps;
    sm100emit_error err;
    if (sm100emit_config_parse(text, "keywords", &call->config, &err))
        raise_error(&err);
    for (Py_ssize_t i = 0; !PyErr_Occurred() && i < PyList_Size(operands); i++)
        add_operand(call, PyList_GetItem(operands, i));
    if (PyErr_Occurred())
        Py_CLEAR(capsule);
    return capsule;
}

/* NULL for None, and on failure. */
static void *address_of(PyObject *tensor)
{
    PyObject *number =
        tensor == Py_None ? NULL : PyObject_CallMethodObjArgs(tensor, names.data_ptr, NULL);
    void *address = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    return address;
}

/* The allocator keeps to the stream's order, so the workspace may go as soon as it is queued. */
static PyObject *launch_with_workspace(const sm100emit_kernel *kernel, sm100emit_problem *problem,
                                       size_t bytes, PyObject *allocate)
{
    PyObject *memory =
        PyObject_CallFunction(allocate, "n", (Py_ssize_t)bytes + WORKSPACE_ALIGNMENT);
    char *address = memory ? address_of(memory) : NULL;
    sm100emit_error err;
    if (address) {
        problem->workspace = address + -(uintptr_t)address % WORKSPACE_ALIGNMENT;
        problem->workspace_bytes = bytes;
        PyThreadState *thread = PyEval_SaveThread();
        sm100emit_status status = sm100emit_launch(kernel, problem, &err);
        PyEval_RestoreThread(thread);
        if (status)
            raise_error(&err);
    }
    Py_XDECREF(memory);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* Both functions below take (call, stream, an argument of their own, tensors, output). */
static const PythonCall *bind(PyObject *const *args, Py_ssize_t count, sm100emit_problem *problem)
{
    const PythonCall *call = count == 5 ? PyCapsule_GetPointer(args[0], NULL) : NULL;
    if (!call || PyTuple_Size(args[3]) + 1 != call->count) {
        PyErr_Format(PyExc_TypeError, "a prepared call and its tensors are needed");
        return NULL;
    }
    *problem = call->problem;
    problem->stream = PyLong_AsVoidPtr(args[1]);
    for (Py_ssize_t i = 0; i < call->count && !PyErr_Occurred(); i++)
        tensor_at(problem, call->offsets[i])->data =
            address_of(i + 1 < call->count ? PyTuple_GetItem(args[3], i) : args[4]);
    return PyErr_Occurred() ? NULL : call;
}

/* Up to this many rows, or with 0 for the call's own alone. */
static PyObject *warm_up(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    sm100emit_problem problem;
    const PythonCall *call = bind(args, count, &problem);
    long long most = 0;
    if (!call || !PyArg_Parse(args[2], "L", &most))
        return NULL;
    problem.m = most ? most : problem.m;
    sm100emit_error err;
    PyThreadState *thread = PyEval_SaveThread();
    sm100emit_status status = most ? sm100emit_warm_up_layer(call->config, &problem, &err)
                                   : sm100emit_warm_up(call->config, &problem, 1, &err);
    PyEval_RestoreThread(thread);
    return status ? raise_error(&err) : Py_NewRef(Py_None);
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    sm100emit_problem problem;
    const PythonCall *call = bind(args, count, &problem);
    if (!call)
        return NULL;

    const sm100emit_kernel *kernel = NULL;
    size_t bytes = 0;
    sm100emit_error err;
    PyThreadState *thread = PyEval_SaveThread();
    int failed = sm100emit_best_kernel(call->config, &problem, &kernel, &err) ||
                 sm100emit_workspace_size(kernel, &problem, &bytes, &err) ||
                 (!bytes && sm100emit_launch(kernel, &problem, &err));
    PyEval_RestoreThread(thread);
    if (failed)
        return raise_error(&err);
    return bytes ? launch_with_workspace(kernel, &problem, bytes, args[2]) : Py_NewRef(Py_None);
}

/* Room for 16 tensors of four sides. A call with more goes the long way, through PyTorch. */
typedef struct {
    long long words[16 * (2 * 4 + 4)];
    Py_ssize_t count;
} Signature;

static bool add_word(Signature *signature, long long word)
{
    if (signature->count == sizeof signature->words / sizeof word)
        return false;
    signature->words[signature->count++] = word;
    return true;
}

/* These two take a new reference, or NULL after an error. */
static bool add_numbers(Signature *signature, PyObject *tuple)
{
    Py_ssize_t count = tuple ? PyTuple_Size(tuple) : -1;
    bool added = count >= 0 && add_word(signature, count);
    for (Py_ssize_t i = 0; added && i < count; i++)
        added = add_word(signature, PyLong_AsLongLong(PyTuple_GetItem(tuple, i)));
    Py_XDECREF(tuple);
    return added;
}

/* No two types hash alike, as each is one object, and a device's hash is its kind and index. */
static bool add_hash(Signature *signature, PyObject *object)
{
    bool added = object && add_word(signature, PyObject_Hash(object));
    Py_XDECREF(object);
    return added;
}

static bool is_plain(PyObject *tensor, PyObject *types, bool recording)
{
    if (PySequence_Contains(types, (PyObject *)Py_TYPE(tensor)) != 1)
        return false;
    PyObject *requires_grad = recording ? PyObject_GetAttr(tensor, names.requires_grad) : NULL;
    bool plain = !recording || requires_grad == Py_False;
    Py_XDECREF(requires_grad);
    return plain;
}

static bool add_tensor(Signature *signature, PyObject *tensor)
{
    return add_numbers(signature, PyObject_GetAttr(tensor, names.shape)) &&
           add_numbers(signature, PyObject_CallMethodObjArgs(tensor, names.stride, NULL)) &&
           add_hash(signature, PyObject_GetAttr(tensor, names.dtype)) &&
           add_hash(signature, PyObject_GetAttr(tensor, names.device));
}

/* signature(tensors, output, plain types, recording): all but their addresses, as bytes. */
static PyObject *signature(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    Py_ssize_t inputs = count == 4 ? PyTuple_Size(args[0]) : -1;
    if (inputs < 0)
        return PyErr_Format(PyExc_TypeError, "signature takes a tuple and three more arguments");
    Signature found;
    found.count = 0;
    bool direct = true;
    for (Py_ssize_t i = 0; direct && i <= inputs; i++) {
        PyObject *tensor = i < inputs ? PyTuple_GetItem(args[0], i) : args[1];
        direct = tensor == Py_None
                     ? add_word(&found, -1)
                     : is_plain(tensor, args[2], args[3] == Py_True) && add_tensor(&found, tensor);
    }
    if (PyErr_Occurred())
        return NULL;
    Py_ssize_t bytes = found.count * (Py_ssize_t)sizeof *found.words;
    return direct ? PyBytes_FromStringAndSize((char *)found.words, bytes) : Py_NewRef(Py_None);
}

typedef sm100emit_status Writer(const sm100emit_plan *, char **, sm100emit_error *);

static PyObject *write_plan(Writer *write, PyObject *args)
{
    const char *text = NULL;
    PyObject *words = NULL, *result = NULL;
    if (!PyArg_ParseTuple(args, "sO!", &text, &PyList_Type, &words))
        return NULL;
    sm100emit_config *config = NULL;
    sm100emit_plan *plan = NULL;
    char *written = NULL;
    sm100emit_error err;
    int failed = sm100emit_config_parse(text, NULL, &config, &err);
    for (Py_ssize_t i = 0; !failed && i < PyList_Size(words); i++) {
        const char *word = NULL;
        failed = !PyArg_Parse(PyList_GetItem(words, i), "s", &word) ||
                 sm100emit_config_set(config, word, &err);
    }
    if (!failed && !sm100emit_plan_make(config, NULL, &plan, &err) && !write(plan, &written, &err))
        result = PyUnicode_FromString(written);
    else if (!PyErr_Occurred())
        raise_error(&err);
    free(written);
    sm100emit_plan_free(plan);
    sm100emit_config_free(config);
    return result;
}

static PyObject *ptx(PyObject *Py_UNUSED(module), PyObject *args)
{
    return write_plan(sm100emit_plan_ptx, args);
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *args)
{
    return write_plan(sm100emit_plan_explain, args);
}

static PyObject *contract(PyObject *Py_UNUSED(module), PyObject *args)
{
    return write_plan(sm100emit_plan_contract, args);
}

static PyObject *use_table(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *text = NULL, *source = NULL;
    if (!PyArg_ParseTuple(args, "ss", &text, &source))
        return NULL;
    sm100emit_table *table = NULL;
    sm100emit_error err;
    int failed =
        sm100emit_table_parse(text, source, &table, &err) || sm100emit_use_table(table, &err);
    sm100emit_table_free(table);
    return failed ? raise_error(&err) : Py_NewRef(Py_None);
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return PyUnicode_FromString(sm100emit_version());
}

static PyMethodDef methods[] = {
    {"prepare", prepare, METH_VARARGS, NULL},
    {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL, NULL},
    {"warm_up", (PyCFunction)(void (*)(void))warm_up, METH_FASTCALL, NULL},
    {"signature", (PyCFunction)(void (*)(void))signature, METH_FASTCALL, NULL},
    {"ptx", ptx, METH_VARARGS, NULL},
    {"explain", explain, METH_VARARGS, NULL},
    {"contract", contract, METH_VARARGS, NULL},
    {"use_table", use_table, METH_VARARGS, NULL},
    {"version", version, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC
PyInit__native(void) // NOLINT(readability-identifier-naming, bugprone-reserved-identifier)
{
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "sm100emit._native",
                                 .m_methods = methods};
    bool named = (names.data_ptr = PyUnicode_InternFromString("data_ptr")) &&
                 (names.shape = PyUnicode_InternFromString("shape")) &&
                 (names.stride = PyUnicode_InternFromString("stride")) &&
                 (names.dtype = PyUnicode_InternFromString("dtype")) &&
                 (names.device = PyUnicode_InternFromString("device")) &&
                 (names.requires_grad = PyUnicode_InternFromString("requires_grad"));
    return named ? PyModule_Create(&module) : NULL;
}
