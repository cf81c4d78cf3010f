// The part of the binding that needs the generated header, whose array functions are inline.
#include "hd_dlpack.h"
#include "smooth.h"

const size_t image_bytes = sizeof(Image);

hd_status image_from_dlpack(Image *a, struct DLManagedTensor *tensor) {
  return hd_array_from_dlpack(NULL, &a->base, &Image_type, tensor);
}
