/* Scalars, records and tiles, between Python's objects and a kernel's arguments. Heddle's machines are little-endian,
 * so a narrow integer is the first bytes of a wide one. */
#include "hd_python_call.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* NumPy's letter for the kind of a scalar, as in "<f8"; 0 for a record or a tile. */
static int kind_of(const hd_py_parameter *parameter) {
  return strchr("<|", parameter->dtype[0]) ? parameter->dtype[1] : 0;
}

static bool store_real(double value, size_t bytes, void *place) {
  if (bytes == sizeof(double))
    *(double *)place = value;
  else if (fabs(value) <= FLT_MAX)
    *(float *)place = (float)value;
  else
    return false;
  return true;
}

static bool store_integer(int64_t value, bool is_signed, size_t bytes, void *place) {
  const int64_t most = bytes == 8 ? INT64_MAX : ((int64_t)1 << (8 * bytes - is_signed)) - 1;
  if (value > most || value < (is_signed ? -most - 1 : 0)) return false;
  memcpy(place, &value, bytes);
  return true;
}

/* Python's own floats, ints and bools, where they plainly fit. It sets no exception. */
static bool take_plain_number(PyObject *object, const hd_py_parameter *parameter, void *place) {
  const int kind = kind_of(parameter);
  if (kind == 'f' && PyFloat_Check(object)) return store_real(PyFloat_AsDouble(object), parameter->bytes, place);
  if (kind == 'b' && PyBool_Check(object)) return store_integer(object == Py_True, false, 1, place);
  if (!PyLong_CheckExact(object)) return false;
  int overflow;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow) return false;
  if (kind == 'f') return store_real((double)value, parameter->bytes, place);
  return (kind == 'i' || kind == 'u') && store_integer(value, kind == 'i', parameter->bytes, place);
}

bool hd_py_take_value(PyObject *object, const hd_py_parameter *parameter, void *place) {
  if (take_plain_number(object, parameter, place)) return true;
  PyObject *bytes = PyObject_CallMethod(hd_py_support, "pack", "Osi", object, parameter->dtype, parameter->transposed);
  if (!bytes) return false;
  memcpy(place, PyBytes_AsString(bytes), parameter->bytes);
  Py_DECREF(bytes);
  return true;
}

static double load_real(const char *place, size_t bytes) {
  return bytes == sizeof(double) ? *(const double *)place : *(const float *)place;
}

static uint64_t load_integer(const char *place, bool is_signed, size_t bytes) {
  uint64_t value = is_signed && (place[bytes - 1] & 0x80) ? UINT64_MAX : 0;
  memcpy(&value, place, bytes);
  return value;
}

PyObject *hd_py_give_value(const hd_py_parameter *parameter, const void *place) {
  const char *first = place;
  const size_t bytes = parameter->bytes;
  switch (kind_of(parameter)) {
  case 'b':
    return PyBool_FromLong(*first);
  case 'i':
    return PyLong_FromLongLong((int64_t)load_integer(first, true, bytes));
  case 'u':
    return PyLong_FromUnsignedLongLong(load_integer(first, false, bytes));
  case 'f':
    return PyFloat_FromDouble(load_real(first, bytes));
  case 'c':
    return PyComplex_FromDoubles(load_real(first, bytes / 2), load_real(first + bytes / 2, bytes / 2));
  default:
    return PyObject_CallMethod(hd_py_support, "unpack", "y#si", first, (Py_ssize_t)bytes, parameter->dtype,
                               parameter->transposed);
  }
}
