/* Each thread's error message, and the functions that compose it. */
#include "hd_internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 1024 };
static __thread char message[MESSAGE_BYTES];

const char *hd_last_error(void) { return message; }

const char *hd_status_name(hd_status status) {
  static const char *const names[] = {"HD_OK",        "HD_ERR_ARGUMENT", "HD_ERR_BOUNDS", "HD_ERR_OVERLAP",
                                      "HD_ERR_STATE", "HD_ERR_MEMORY",   "HD_ERR_DEVICE", "HD_ERR_IO"};
  return (unsigned)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

/* Goes through a buffer, because an argument may be the old message. */
static void compose(const char *format, va_list arguments, bool keep_old) {
  char text[MESSAGE_BYTES];
  const int length = vsnprintf(text, sizeof text, format, arguments);
  if (keep_old && length >= 0 && length < MESSAGE_BYTES - 3)
    snprintf(text + length, sizeof text - (size_t)length, ": %.*s", MESSAGE_BYTES - 3 - length, message);
  memcpy(message, text, strlen(text) + 1);
}

hd_status hd_fail(hd_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(format, arguments, false);
  va_end(arguments);
  return status;
}

hd_status hd_fail_within(hd_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(format, arguments, true);
  va_end(arguments);
  return status;
}

hd_status hd_call_fail(const hd_call *call, hd_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(format, arguments, false);
  va_end(arguments);
  return hd_fail_within(status, "%s", call->kernel);
}

hd_status hd_type_result(const hd_array_type *type, const char *operation, hd_status status) {
  if (status == HD_OK) return HD_OK;
  return hd_fail_within(status, "%s_%s", type && type->name ? type->name : "hd_array", operation);
}

hd_status hd_type_fail(const hd_array_type *type, const char *operation, hd_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  compose(format, arguments, false);
  va_end(arguments);
  return hd_type_result(type, operation, status);
}

/* The format may have been cut short anywhere. */
static void fail_with_values(const hd_fault *fault) {
  char text[2 * sizeof fault->site];
  size_t length = 0, used = 0;
  for (const char *at = fault->site; *at && length + 32 < sizeof text; at++) {
    const char code = *at == '%' && at[1] ? *++at : 0;
    if (code == 'g')
      length += (size_t)snprintf(text + length, 32, "%g", fault->shown[used++].real);
    else if (code == 'd')
      length += (size_t)snprintf(text + length, 32, "%lld", (long long)fault->shown[used++].integer);
    else if (code == 'u')
      length += (size_t)snprintf(text + length, 32, "%llu", (unsigned long long)fault->shown[used++].integer);
    else
      text[length++] = *at;
  }
  hd_fail(fault->status, "%.*s", (int)length, text);
}

hd_status hd_fault_take(hd_fault *fault) {
  if (!fault || !fault->raised) return HD_OK;
  const hd_status status = fault->status;
  if (fault->dimension == HD_FAULT_FORMAT)
    fail_with_values(fault);
  else if (fault->dimension == HD_FAULT_TEXT)
    hd_fail(status, "%s", fault->site);
  else
    hd_fail(status, "%s: index %lld is outside %lld..%lld in dimension %d", fault->site, (long long)fault->index,
            (long long)fault->lo, (long long)fault->hi, fault->dimension);
  fault->raised = 0;
  return status;
}

HD_COLD hd_list_text hd_list(const int64_t values[], int count) {
  hd_list_text list = {"("};
  size_t length = 1;
  for (int i = 0; i < count && i < HD_MAX_RANK; i++)
    length +=
        (size_t)snprintf(list.text + length, sizeof list.text - length, i ? ", %lld" : "%lld", (long long)values[i]);
  list.text[length] = ')';
  return list;
}
