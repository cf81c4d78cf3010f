/* The extension module, and a call from its arguments to its results. */
#include "hd_python_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PyObject *hd_py_support;

bool hd_py_raise(hd_status status) {
  const char *message = hd_last_error();
  Py_XDECREF(PyObject_CallMethod(hd_py_support, "raise_error", "sy", hd_status_name(status), message));
  return false;
}

/* Queues last as long as the process. The interpreter's lock guards their list. */
static hd_py_device *find_device(int ordinal) {
  static hd_py_device *devices;
  for (hd_py_device *device = devices; device; device = device->next)
    if (device->ordinal == ordinal) return device;

  char name[24] = "cpu";
  if (ordinal != HD_PY_HOST) snprintf(name, sizeof name, "cuda:%d", ordinal);
  hd_py_device *device = malloc(sizeof *device);
  if (!device) {
    PyErr_NoMemory();
    return NULL;
  }
  const hd_status status = hd_queue_create(&device->queue, name);
  if (status != HD_OK) {
    free(device);
    hd_py_raise(status);
    return NULL;
  }
  pthread_mutex_init(&device->turn, NULL);
  device->ordinal = ordinal;
  device->next = devices;
  devices = device;
  return device;
}

bool hd_py_choose_device(hd_py_call *call, int ordinal) {
  if (!call->device) call->device = find_device(ordinal);
  if (!call->device) return false;
  if (call->device->ordinal == ordinal) return true;
  const char *earlier = hd_queue_device(call->device->queue);
  if (ordinal == HD_PY_HOST)
    PyErr_Format(PyExc_TypeError, "it is on the host, but an earlier array is on %s", earlier);
  else
    PyErr_Format(PyExc_TypeError, "it is on cuda:%d, but an earlier array is on %s", ordinal, earlier);
  return false;
}

/* A TypeError gets the argument's name, as in "step() argument 'g.rho': ...". */
static bool blame(const hd_py_kernel *kernel, PyObject *path) {
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) return false;
  PyObject *type, *problem, *traceback;
  PyErr_Fetch(&type, &problem, &traceback);
  PyErr_Format(PyExc_TypeError, "%s() argument '%U': %S", kernel->name, path, problem);
  Py_XDECREF(type);
  Py_XDECREF(problem);
  Py_XDECREF(traceback);
  return false;
}

/* Puts a name before the path to the member that has failed. */
static void extend_path(PyObject **path, const char *name) {
  PyObject *longer = *path ? PyUnicode_FromFormat("%s.%U", name, *path) : PyUnicode_FromString(name);
  Py_XDECREF(*path);
  *path = longer;
}

static PyObject *find_member(PyObject *bundle, const char *name) {
  PyObject *member = PyDict_Check(bundle) ? NULL : PyObject_GetAttrString(bundle, name);
  if (member || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_AttributeError))) return member;
  PyErr_Clear();
  return PyObject_CallMethod(hd_py_support, "member", "Os", bundle, name);
}

static bool take(hd_py_call *call, PyObject *object, const hd_py_parameter *parameter, char *base, PyObject **path) {
  void *place = base + parameter->offset;
  bool taken = true;
  if (parameter->array) {
    taken = hd_py_take_array(call, object, parameter->array, parameter->written, place);
  } else if (parameter->members) {
    for (const hd_py_parameter *m = parameter->members; taken && m->name; m++) {
      PyObject *member = find_member(object, m->name);
      if (!member) extend_path(path, m->name);
      taken = member && take(call, member, m, place, path);
      Py_XDECREF(member);
    }
  } else {
    taken = hd_py_take_value(object, parameter, place);
  }
  if (!taken) extend_path(path, parameter->name);
  return taken;
}

static bool is_result(const hd_py_parameter *parameter) { return parameter->written && parameter->dtype; }

static Py_ssize_t find_keyword(PyObject *keywords, const char *name) {
  const Py_ssize_t count = keywords ? PyTuple_Size(keywords) : 0;
  for (Py_ssize_t k = 0; k < count; k++)
    if (PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, k), name) == 0) return k;
  return -1;
}

/* Refuses a keyword that names no parameter, and more positional arguments than there are parameters. */
static bool check_surplus(const hd_py_kernel *kernel, Py_ssize_t positional, PyObject *keywords) {
  const Py_ssize_t count = keywords ? PyTuple_Size(keywords) : 0;
  for (Py_ssize_t k = 0; k < count; k++) {
    PyObject *keyword = PyTuple_GetItem(keywords, k);
    const hd_py_parameter *p = kernel->parameters;
    while (p->name && PyUnicode_CompareWithASCIIString(keyword, p->name) != 0) p++;
    if (p->name) continue;
    PyErr_Format(PyExc_TypeError, "%s() got an unexpected keyword argument '%U'", kernel->name, keyword);
    return false;
  }
  Py_ssize_t most = 0;
  for (const hd_py_parameter *p = kernel->parameters; p->name; p++) most += !is_result(p);
  if (positional <= most) return true;
  PyErr_Format(PyExc_TypeError, "%s() takes %zd positional arguments, not %zd", kernel->name, most, positional);
  return false;
}

static bool take_arguments(hd_py_call *call, const hd_py_kernel *kernel, void *arguments, PyObject *const *given,
                           Py_ssize_t positional, PyObject *keywords) {
  if (!check_surplus(kernel, positional, keywords)) return false;
  Py_ssize_t next = 0;
  for (const hd_py_parameter *p = kernel->parameters; p->name; p++) {
    PyObject *object = !is_result(p) && next < positional ? given[next++] : NULL;
    const Py_ssize_t keyword = find_keyword(keywords, p->name);
    if (object && keyword >= 0) {
      PyErr_Format(PyExc_TypeError, "%s() got multiple values for argument '%s'", kernel->name, p->name);
      return false;
    }
    if (keyword >= 0) object = given[positional + keyword];
    if (!object && is_result(p)) continue;
    if (!object) {
      PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'", kernel->name, p->name);
      return false;
    }
    PyObject *path = NULL;
    if (take(call, object, p, arguments, &path)) continue;
    if (path) blame(kernel, path);
    Py_XDECREF(path);
    return false;
  }
  return true;
}

/* DLPack cannot make a producer's stream wait for ours, so a call on a GPU ends when its work does. */
static hd_status run_on_gpu(const hd_py_kernel *kernel, hd_py_device *device, void *arguments) {
  pthread_mutex_lock(&device->turn);
  const hd_status status = kernel->run(device->queue, arguments);
  const hd_status waited = hd_queue_wait(device->queue);
  pthread_mutex_unlock(&device->turn);
  return waited == HD_OK ? status : waited;
}

static bool run(hd_py_call *call, const hd_py_kernel *kernel, void *arguments) {
  if (!call->device && !hd_py_choose_device(call, HD_PY_HOST)) return false;
  hd_py_device *device = call->device;
  PyThreadState *thread = PyEval_SaveThread();
  const hd_status status =
      device->ordinal == HD_PY_HOST ? kernel->run(device->queue, arguments) : run_on_gpu(kernel, device, arguments);
  PyEval_RestoreThread(thread);
  return status == HD_OK || hd_py_raise(status);
}

/* None, one value, or a tuple. */
static PyObject *give_results(const hd_py_kernel *kernel, const char *arguments) {
  Py_ssize_t count = 0;
  for (const hd_py_parameter *p = kernel->parameters; p->name; p++) count += is_result(p);
  if (count == 0) return Py_NewRef(Py_None);
  PyObject *results = count > 1 ? PyTuple_New(count) : NULL;
  if (count > 1 && !results) return NULL;
  Py_ssize_t next = 0;
  for (const hd_py_parameter *p = kernel->parameters; p->name; p++) {
    if (!is_result(p)) continue;
    PyObject *value = hd_py_give_value(p, arguments + p->offset);
    if (!value || !results) {
      Py_XDECREF(results);
      return value;
    }
    PyTuple_SetItem(results, next++, value);
  }
  return results;
}

PyObject *hd_py_call_kernel(const hd_py_kernel *kernel, void *arguments, PyObject *const *given, ptrdiff_t positional,
                            PyObject *keywords) {
  hd_py_call call = {0};
  const bool ran =
      take_arguments(&call, kernel, arguments, given, positional, keywords) && run(&call, kernel, arguments);
  hd_py_end_loans(&call);
  return ran ? give_results(kernel, arguments) : NULL;
}

/* The table is never freed: the functions point into it. */
static PyMethodDef *make_methods(void) {
  size_t count = 0;
  while (hd_py_functions[count].name) count++;
  PyMethodDef *methods = calloc(count + 1, sizeof *methods);
  for (size_t k = 0; methods && k < count; k++) {
    const hd_py_function *f = &hd_py_functions[k];
    methods[k] = (PyMethodDef){f->name, (PyCFunction)(void (*)(void))f->entry, METH_FASTCALL | METH_KEYWORDS, f->doc};
  }
  return methods;
}

PyMODINIT_FUNC PyInit__kernels(void) {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_kernels", .m_size = -1};
  PyObject *name = PyUnicode_FromFormat("%s._support", hd_py_package);
  hd_py_support = name ? PyImport_Import(name) : NULL;
  Py_XDECREF(name);
  if (!hd_py_support) return NULL;
  module.m_methods = make_methods();
  return module.m_methods ? PyModule_Create(&module) : PyErr_NoMemory();
}
