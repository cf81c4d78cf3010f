/* The most that a device can do, measured with loops that owe nothing to the generator. */
#ifndef HD_TOOL_LIMITS_H
#define HD_TOOL_LIMITS_H

#include "heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hd_tool_limits {
  char name[256];
  double bytes, f32, f64; /* each a second; 0 if it could not be measured */
} hd_tool_limits;

double hd_tool_seconds(void);
hd_tool_limits hd_tool_cpu_limits(const char *isa, double seconds);
hd_tool_limits hd_tool_gpu_limits(double seconds);

#ifdef __cplusplus
}
#endif

#endif
