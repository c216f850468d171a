// A ragged column in C++: offsets into one flat array, with no Arrow library.
//
//     ragged_totals PATH COLUMN
//
// Prints the length and the sum of each row of COLUMN, which holds lists of float64.
#include <cstdio>
#include <memory>
#include <numeric>
#include <stdexcept>

#include <batten/batten.h>

namespace {

template <auto release> struct Releaser {
    template <typename T> void operator()(T *handle) const {
        release(handle);
    }
};
template <typename T, auto release> using Handle = std::unique_ptr<T, Releaser<release>>;

using Array = Handle<batten_array, batten_array_release>;
using Column = Handle<batten_column, batten_column_release>;
using Dataset = Handle<batten_dataset, batten_dataset_release>;
using Owner = Handle<batten_owner, batten_owner_release>;
using Table = Handle<batten_table, batten_table_release>;

// Batten's functions end in the same two arguments: where the result goes, and an error.
template <typename Result, typename Function, typename... Arguments>
Result call(Function function, Arguments... arguments) {
    Result result;
    batten_error err;
    if (function(arguments..., &result, &err) != BATTEN_OK) throw std::runtime_error(err.message);
    return result;
}

Array read_ragged(const char *path, const char *name) {
    Dataset dataset{call<batten_dataset *>(batten_dataset_open, path, nullptr)};
    Column column{call<batten_column *>(batten_dataset_column, dataset.get(), name)};
    Table values{call<batten_table *>(batten_column_read, column.get())};
    return Array{call<batten_array *>(batten_ragged_from_column, values.get())};
}

void print_totals(const batten_array *ragged) {
    auto offsets = call<batten_tensor>(batten_ragged_offsets, ragged);
    Owner keeps_offsets{offsets.owner};
    Array content{call<batten_array *>(batten_ragged_content, ragged)};
    auto numbers = call<batten_tensor>(batten_array_to_tensor, content.get(), nullptr);
    Owner keeps_numbers{numbers.owner};
    if (numbers.dtype != BATTEN_DTYPE_FLOAT64 || numbers.rank != 1 || numbers.mask)
        throw std::runtime_error("the column must hold lists of float64, with no null in them");

    const auto *starts = static_cast<const int64_t *>(offsets.data);
    const auto *flat = static_cast<const double *>(numbers.data);
    for (int64_t row = 0; row + 1 < offsets.shape[0]; row++)
        std::printf("%lld %g\n", static_cast<long long>(starts[row + 1] - starts[row]),
                    std::accumulate(flat + starts[row], flat + starts[row + 1], 0.0));
}

} // namespace

int main(int count, char **words) try {
    if (count != 3) throw std::runtime_error("give a path and the name of a column");
    print_totals(read_ragged(words[1], words[2]).get());
    return 0;
} catch (const std::exception &error) {
    (void)std::fprintf(stderr, "ragged_totals: %s\n", error.what());
    return 1;
}
