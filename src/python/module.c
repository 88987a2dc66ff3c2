#include "binding.h"

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base)
{
    PyTypeObject *const type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static PyTypeObject *add_methods(PyObject *module, const char *name, PyMethodDef *methods,
                                 PyTypeObject *base)
{
    PyType_Slot slots[] = {{Py_tp_methods, methods}, {0}};
    return base ? add_type(
                      module,
                      &(PyType_Spec){name, 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots},
                      base)
                : NULL;
}

static bool fill(PyObject *module)
{
    static PyStructSequence_Field fields[] = {
        {"source", NULL}, {"tag", NULL}, {"bytes", NULL}, {0}};
    static PyStructSequence_Desc message = {"hem.Message", "What was received.", fields,
                                            LENGTH(fields) - 1};
    PyMethodDef *const functions[] = {request_functions, team_functions,  grid_functions,
                                      plan_functions,    exact_functions, NULL};
    for (size_t i = 0; functions[i]; i++)
        TRY(PyModule_AddFunctions(module, functions[i]) == 0);
    TRY((message_type = PyStructSequence_NewType(&message)) &&
        PyModule_AddType(module, message_type) == 0);
    TRY((array_type = add_type(module, &array_spec, NULL)));
    TRY((handle_type = add_type(module, &handle_spec, NULL)));
    TRY(add_methods(module, "hem._hem.Plan", plan_methods, handle_type));
    TRY(add_methods(module, "hem._hem.Collectives", collective_methods,
                    add_methods(module, "hem._hem.Messages", message_methods, handle_type)));
    return PyModule_AddStringConstant(module, "version", hem_version()) == 0;
}

PyMODINIT_FUNC PyInit__hem(void);
PyMODINIT_FUNC PyInit__hem(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hem._hem", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
