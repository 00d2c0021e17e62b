/* An EGL vendor library that is Mesa's, but for the one thing that DRIVER_LACKS names. Mesa itself cannot be made to. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { FLOAT = 0x1406, RED_SIZE = 0x8212, UNSUPPORTED = 0x8cdd, COLOR_ATTACHMENT0 = 0x8ce0, WAIT_FAILED = 0x911d };

/* The start of libglvnd's `__EGLapiImports`. */
struct imports {
  void *get_platform_display, *get_supports_api, *get_vendor_string;
  void *(*get_proc_address)(const char *);
};

static void *(*in_mesa)(const char *);

static unsigned check_framebuffer_status(unsigned target) {
  void (*get)(unsigned, unsigned, unsigned, int *) = in_mesa("glGetFramebufferAttachmentParameteriv");
  unsigned (*check)(unsigned) = in_mesa("glCheckFramebufferStatus");
  int bits = 0;
  get(target, COLOR_ATTACHMENT0, RED_SIZE, &bits);
  return bits == 32 ? UNSUPPORTED : check(target);
}

static void read_pixels(int x, int y, int width, int height, unsigned format, unsigned type, void *pixels) {
  void (*read)(int, int, int, int, unsigned, unsigned, void *) = in_mesa("glReadPixels");
  if (type != FLOAT) read(x, y, width, height, format, type, pixels);
}

static unsigned client_wait_sync(void) { return WAIT_FAILED; }

static void *get_proc_address(const char *name) {
  const struct { const char *lack, *name; void *function; } faults[] = {
      {"floatRendering", "glCheckFramebufferStatus", check_framebuffer_status},
      {"floatDownload", "glReadPixels", read_pixels},
      {"fences", "glClientWaitSync", client_wait_sync},
  };
  for (size_t at = 0; at < sizeof faults / sizeof *faults; at++) {
    if (!strcmp(faults[at].name, name) && !strcmp(faults[at].lack, getenv("DRIVER_LACKS"))) return faults[at].function;
  }
  return in_mesa(name);
}

unsigned __egl_Main(unsigned version, const void *exports, void *vendor, struct imports *imports) {
  __typeof__(__egl_Main) *mesa_main = dlsym(dlopen("libEGL_mesa.so.0", RTLD_NOW), "__egl_Main");
  unsigned is_ready = mesa_main(version, exports, vendor, imports);
  in_mesa = imports->get_proc_address;
  imports->get_proc_address = get_proc_address;
  return is_ready;
}
