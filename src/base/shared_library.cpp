#include "base/shared_library.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace kslate {
namespace {

void* or_throw(void* found) {
  // glibc keeps the message for each thread.
  if (found == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
  return found;
}

}  // namespace

SharedLibrary::SharedLibrary(const char* file_name) : handle_(or_throw(dlopen(file_name, RTLD_LAZY))) {}

void* SharedLibrary::find(const char* symbol) const { return or_throw(dlsym(handle_, symbol)); }

}  // namespace kslate
