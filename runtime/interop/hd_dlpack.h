/* Exchanges arrays with NumPy, PyTorch, CuPy and others through DLPack, with no copy. It builds without dlpack.h, and
 * takes that header's tensors where a program includes it. The versioned forms are those of DLPack 1. */
#ifndef HD_DLPACK_H
#define HD_DLPACK_H

#include "heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Fills `a` with an alias of the tensor's memory: on the host, or on the queue's device for a CUDA tensor. After a
 * success the array owns the tensor, and calls its deleter when the last handle goes; after a refusal the caller still
 * does. As with any alias, take a view on the tensor's side before its producer reads what kernels wrote. A tensor that
 * is marked read-only gives an array that cannot be written. */
hd_status hd_array_from_dlpack(hd_queue *q, hd_array *a, const hd_array_type *type, struct DLManagedTensor *tensor);
hd_status hd_array_from_dlpack_versioned(hd_queue *q, hd_array *a, const hd_array_type *type,
                                         struct DLManagedTensorVersioned *tensor);

typedef enum hd_dlpack_side { HD_DLPACK_HOST, HD_DLPACK_DEVICE } hd_dlpack_side;

/* Takes a view of `a` on the host or on the queue's device, waits until it is ready, and describes it. The tensor
 * shares the storage until its deleter is called. */
hd_status hd_array_to_dlpack(hd_queue *q, const hd_array *a, hd_dlpack_side side, hd_access mode,
                             struct DLManagedTensor **tensor);
hd_status hd_array_to_dlpack_versioned(hd_queue *q, const hd_array *a, hd_dlpack_side side, hd_access mode,
                                       struct DLManagedTensorVersioned **tensor);

#ifdef __cplusplus
}
#endif

#endif
