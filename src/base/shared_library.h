#pragma once

namespace kslate {

/// A library that is loaded when it is first needed, so that commands which never use it do not pay for it at their
/// start. It stays loaded. Failures are thrown as std::runtime_error.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file_name);

  void* find(const char* symbol) const;

 private:
  void* handle_;
};

}  // namespace kslate

/// The function `name` from the library that `library()` returns, with the type that its header declares.
#define KSLATE_FUNCTION_IN(library, name)                                                      \
  [] {                                                                                         \
    static const auto function = reinterpret_cast<decltype(&(name))>((library)().find(#name)); \
    return function;                                                                           \
  }()
