/* How a spec's kernels are described to the Python extension. A spec's names could collide with those of Python.h, so
 * the file that describes them includes only this. */
#ifndef HD_PYTHON_H
#define HD_PYTHON_H

#include "heddle.h"

typedef struct _object hd_py_object; /* NOLINT: this is PyObject */

/* An argument of a kernel, or a member of a bundle. It is an array, a bundle or a value. */
typedef struct hd_py_parameter {
  const char *name;
  size_t offset; /* of its place in the struct of the arguments, or in its bundle */
  bool written;  /* an array that the kernel may change, or a value that it returns */

  const hd_array_type *array;
  const struct hd_py_parameter *members; /* those that the kernel uses, ending with a null name */

  const char *dtype; /* NumPy's descr of a value */
  size_t bytes;
  bool transposed; /* a tile with its first index fastest */
} hd_py_parameter;

typedef struct hd_py_kernel {
  const char *name;
  const hd_py_parameter *parameters; /* ending with a null name */
  hd_status (*run)(hd_queue *q, void *arguments);
} hd_py_kernel;

/* A function under METH_FASTCALL | METH_KEYWORDS. */
typedef hd_py_object *hd_py_entry(hd_py_object *module, hd_py_object *const *given, ptrdiff_t positional,
                                  hd_py_object *keywords);

typedef struct hd_py_function {
  const char *name;
  hd_py_entry *entry;
  const char *doc;
} hd_py_function;

/* Each package defines these. The list ends with a null name. */
extern const char hd_py_package[];
extern const hd_py_function hd_py_functions[];

/* Fills `arguments`, which are zeros, from what Python gave; runs the kernel; and returns its `out` values. */
hd_py_object *hd_py_call_kernel(const hd_py_kernel *kernel, void *arguments, hd_py_object *const *given,
                                ptrdiff_t positional, hd_py_object *keywords);

#endif
