/* Makes Heddle's arrays that alias Python's: through the buffer protocol, which is quickest, or else through DLPack. */
#include "hd_python_call.h"

#include "hd_dlpack.h"

#include <string.h>

static bool type_error(const char *message) {
  PyErr_SetString(PyExc_TypeError, message);
  return false;
}

/* The runtime's refusal of a shape is a TypeError, without the name of the C function that opens its message. */
static bool accepted(hd_status status) {
  if (status == HD_OK) return true;
  if (status != HD_ERR_ARGUMENT) return hd_py_raise(status);
  const char *reason = strstr(hd_last_error(), ": ");
  return type_error(reason ? reason + 2 : hd_last_error());
}

static hd_py_loan *new_loan(hd_py_call *call) {
  hd_py_loan *loan = PyMem_Malloc(sizeof *loan);
  if (!loan) {
    PyErr_NoMemory();
    return NULL;
  }
  loan->next = call->loans;
  loan->array = NULL;
  loan->buffer.obj = NULL;
  call->loans = loan;
  return loan;
}

/* An owner may run Python code as it gets its memory back, which must not meet a pending exception. */
void hd_py_end_loans(hd_py_call *call) {
  PyObject *type, *problem, *traceback;
  PyErr_Fetch(&type, &problem, &traceback);
  for (hd_py_loan *loan = call->loans; loan; loan = loan->next) hd_array_destroy(loan->array);
  while (call->loans) {
    hd_py_loan *loan = call->loans;
    call->loans = loan->next;
    if (loan->buffer.obj) PyBuffer_Release(&loan->buffer);
    PyMem_Free(loan);
  }
  PyErr_Restore(type, problem, traceback);
}

/* NumPy's letter for the kind of a buffer's elements; 0 unless they are numbers in this machine's byte order. */
static int kind_of_format(const char *format) {
  if (!format) return 'u';
  if (*format == '@' || *format == '=' || *format == '<') format++;
  if (*format == 'Z') return 'c';
  if (!format[0] || format[1]) return 0;
  if (*format == 'd' || *format == 'f') return 'f';
  if (*format == '?') return 'b';
  if (strchr("bhilqn", *format)) return 'i';
  return strchr("BHILQN", *format) ? 'u' : 0;
}

static bool check_elements(PyObject *object, const Py_buffer *buffer, const hd_array_type *type) {
  const bool is_record = type->dtype[0] == '[';
  if (!is_record && kind_of_format(buffer->format) == type->dtype[1] && (size_t)buffer->itemsize == type->element_size)
    return true;
  PyObject *none = PyObject_CallMethod(hd_py_support, "check_elements", "Os", object, type->dtype);
  Py_XDECREF(none);
  return none != NULL;
}

/* The stride of an extent of 1 means nothing, and gets the value that the layout expects. */
static bool adopt_strides(hd_array *array, const Py_buffer *buffer) {
  const hd_array_type *type = array->type;
  const int rank = type->rank;
  Py_ssize_t dense[HD_MAX_RANK];
  if (!buffer->strides) PyBuffer_FillContiguousStrides(rank, buffer->shape, dense, (int)buffer->itemsize, 'C');
  const Py_ssize_t *bytes = buffer->strides ? buffer->strides : dense;

  int64_t stride[HD_MAX_RANK], next = 1;
  bool differs = false;
  for (int k = 0; k < rank; k++) {
    const int d = type->layout == HD_LAYOUT_LEFT ? k : rank - 1 - k;
    stride[d] = array->extent[d] == 1 ? next : bytes[d] / buffer->itemsize;
    if (array->extent[d] > 1 && stride[d] * buffer->itemsize != bytes[d])
      return type_error("its strides are not multiples of the size of an element");
    if (type->layout != HD_LAYOUT_STRIDED && __builtin_mul_overflow(stride[d], array->extent[d], &next))
      next = INT64_MAX;
    differs = differs || stride[d] != array->stride[d];
  }
  return !differs || accepted(hd_array_strides(array, stride));
}

static bool check_rank(Py_ssize_t rank, const hd_array_type *type) {
  if (rank == type->rank) return true;
  PyErr_Format(PyExc_TypeError, "expected an array of rank %d, not %zd", type->rank, rank);
  return false;
}

static bool take_buffer(hd_py_call *call, PyObject *object, const Py_buffer *buffer, const hd_array_type *type,
                        bool written, hd_array *array) {
  if (!check_elements(object, buffer, type) || !check_rank(buffer->ndim, type)) return false;
  if (written && buffer->readonly) return type_error("it is read-only, but the kernel writes it");
  int64_t extent[HD_MAX_RANK];
  for (int d = 0; d < type->rank; d++) extent[d] = buffer->shape[d];
  if (!hd_py_choose_device(call, HD_PY_HOST) || !accepted(hd_array_init(array, type, extent))) return false;
  if (array->size == 0) return accepted(hd_array_alias_host(array, NULL));
  return adopt_strides(array, buffer) && accepted(hd_array_alias_host(array, buffer->buf));
}

/* The opening fields of DLManagedTensorVersioned. */
typedef struct tensor_head {
  uint32_t major, minor;
  void *context, *deleter;
  uint64_t flags;
} tensor_head;

enum { TENSOR_READ_ONLY = 1, TENSOR_COPIED = 2 };

/* A capsule is renamed once its tensor has a new owner. */
static bool take_capsule(hd_queue *q, PyObject *capsule, const hd_array_type *type, bool written, hd_array *array) {
  if (PyCapsule_IsValid(capsule, "dltensor")) {
    void *tensor = PyCapsule_GetPointer(capsule, "dltensor");
    return accepted(hd_array_from_dlpack(q, array, type, tensor)) && PyCapsule_SetName(capsule, "used_dltensor") == 0;
  }
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return type_error("its __dlpack__ gave no tensor");
  void *tensor = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  const tensor_head *head = tensor;
  if (written && head->major == 1 && (head->flags & (TENSOR_READ_ONLY | TENSOR_COPIED)))
    return type_error("it is read-only, but the kernel writes it");
  return accepted(hd_array_from_dlpack_versioned(q, array, type, tensor)) &&
         PyCapsule_SetName(capsule, "used_dltensor_versioned") == 0;
}

static bool take_tensor(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array) {
  PyObject *ordinal = PyObject_CallMethod(hd_py_support, "device_of", "(O)", object);
  const bool placed = ordinal && hd_py_choose_device(call, (int)PyLong_AsLong(ordinal));
  Py_XDECREF(ordinal);
  if (!placed) return false;
  hd_queue *q = call->device->queue;
  const unsigned long long stream = (uintptr_t)hd_queue_stream(q);
  PyObject *capsule = PyObject_CallMethod(hd_py_support, "export", "OKi", object, stream, written);
  const bool taken = capsule && take_capsule(q, capsule, type, written, array);
  Py_XDECREF(capsule);
  return taken;
}

static bool read_integers(PyObject *tuple, const hd_array_type *type, int64_t integers[]) {
  for (int d = 0; d < type->rank; d++) integers[d] = PyLong_AsLongLong(PyTuple_GetItem(tuple, d));
  return !PyErr_Occurred();
}

static bool take_any(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array);

/* The outer array is new, and its elements alias the caller's arrays. */
static bool take_nested(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array) {
  PyObject *extents, *items;
  PyObject *pair =
      PyObject_CallMethod(hd_py_support, "inner_arrays", "Oii", object, type->rank, type->layout == HD_LAYOUT_LEFT);
  int64_t extent[HD_MAX_RANK];
  bool taken = pair && PyArg_ParseTuple(pair, "OO", &extents, &items) && read_integers(extents, type, extent) &&
               accepted(hd_array_create(array, type, extent));
  hd_array *inner = taken ? hd_array_host_view(array, HD_READ_WRITE) : NULL;
  for (int64_t p = 0; taken && p < array->size; p++)
    taken = take_any(call, PyList_GetItem(items, p), type->inner, written, &inner[p]);
  Py_XDECREF(pair);
  return taken;
}

static bool take_offset(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array) {
  PyObject *inner, *bounds;
  PyObject *pair = PyObject_CallMethod(hd_py_support, "split_offset", "Oi", object, type->rank);
  int64_t lo[HD_MAX_RANK];
  const bool taken = pair && PyArg_ParseTuple(pair, "OO", &inner, &bounds) && read_integers(bounds, type, lo) &&
                     take_any(call, inner, type, written, array) && accepted(hd_array_offset(array, lo));
  Py_XDECREF(pair);
  return taken;
}

static bool take_any(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array) {
  if (!type->inner && PyObject_CheckBuffer(object)) {
    hd_py_loan *loan = new_loan(call);
    if (!loan) return false;
    if (PyObject_GetBuffer(object, &loan->buffer, PyBUF_RECORDS_RO) == 0)
      return take_buffer(call, object, &loan->buffer, type, written, array);
    loan->buffer.obj = NULL;
    PyErr_Clear(); /* an array on a GPU may have the protocol and refuse it */
  }
  /* By attribute, so that one package's offset() serves another's kernels. */
  if (PyObject_HasAttrString(object, "heddle_bounds")) return take_offset(call, object, type, written, array);
  if (type->inner) return take_nested(call, object, type, written, array);
  return take_tensor(call, object, type, written, array);
}

bool hd_py_take_array(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array) {
  hd_py_loan *loan = new_loan(call);
  if (!loan) return false;
  loan->array = array;
  return take_any(call, object, type, written, array);
}
