/* Comes before every file of `heddle check`. While calls are magnified, the runtime takes them for large ones, so it
 * shares them among threads, streams their stores and tiles their loops. */
#ifndef HD_TOOL_MAGNIFY_H
#define HD_TOOL_MAGNIFY_H

#ifdef __cplusplus
extern "C" int hd_tool_magnified;
#else
extern int hd_tool_magnified;
#endif

#define HD_SMALL_WORK (hd_tool_magnified ? 16 : 2e4)
#define HD_LEAST_KEPT (hd_tool_magnified ? 2 : 64)
#define HD_AS_IF_BYTES(bytes) ((bytes) * (hd_tool_magnified ? 1e9 : 1))

#endif
