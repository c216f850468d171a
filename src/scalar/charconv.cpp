#include "scalar/charconv.h"

#include <cassert>
#include <charconv>

namespace {

template <typename... Arguments> size_t print(char *out, size_t room, Arguments... arguments) {
    std::to_chars_result result = std::to_chars(out, out + room, arguments...);
    assert(result.ec == std::errc());
    return static_cast<size_t>(result.ptr - out);
}

} // namespace

size_t bt_chars_of_float(float value, char *out, size_t room) {
    return print(out, room, value, std::chars_format::scientific);
}

size_t bt_chars_of_double(double value, char *out, size_t room) {
    return print(out, room, value, std::chars_format::scientific);
}

size_t bt_chars_with_precision(double value, int precision, char *out, size_t room) {
    return print(out, room, value, std::chars_format::scientific, precision);
}

bool bt_double_of_chars(const char *text, size_t size, double *out) {
    return std::from_chars(text, text + size, *out).ec == std::errc();
}
