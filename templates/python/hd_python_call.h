/* The state of one call from Python. The common cases are in C, and the rest is left to _support.py. A function that
 * returns false or null has set an exception. */
#ifndef HD_PYTHON_CALL_H
#define HD_PYTHON_CALL_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "hd_python.h"

#include <pthread.h>

enum { HD_PY_HOST = -1 };

typedef struct hd_py_device {
  struct hd_py_device *next;
  int ordinal; /* of a GPU, or HD_PY_HOST */
  hd_queue *queue;
  pthread_mutex_t turn; /* a GPU's queue reports a fault to whoever waits first, so threads take turns */
} hd_py_device;

/* What a call has borrowed: a handle to destroy, and the buffer that it aliases, if any. */
typedef struct hd_py_loan {
  struct hd_py_loan *next;
  hd_array *array; /* null for an inner array, which its outer one destroys */
  Py_buffer buffer;
} hd_py_loan;

typedef struct hd_py_call {
  hd_py_device *device; /* that of the first array */
  hd_py_loan *loans;
} hd_py_call;

extern PyObject *hd_py_support;

/* Raises the package's Error with Heddle's message. */
bool hd_py_raise(hd_status status);
/* Makes the device the call's own, unless the call has another. */
bool hd_py_choose_device(hd_py_call *call, int ordinal);

bool hd_py_take_array(hd_py_call *call, PyObject *object, const hd_array_type *type, bool written, hd_array *array);
void hd_py_end_loans(hd_py_call *call);

bool hd_py_take_value(PyObject *object, const hd_py_parameter *parameter, void *place);
PyObject *hd_py_give_value(const hd_py_parameter *parameter, const void *place);

#endif
