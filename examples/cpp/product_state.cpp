// Saves a product state from std::vectors, loads it back and takes its norm. Handles are held by
// std::unique_ptr, and errors become exceptions.
#include <array>
#include <complex>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <tnio/mps.h>
#include <vector>

namespace {

template <typename T> using handle = std::unique_ptr<T, void (*)(T *)>;

template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
    tnio_error *error = nullptr;
    function(arguments..., &error);
    if (error) {
        handle<tnio_error> held(error, tnio_error_free);
        throw std::runtime_error(tnio_error_message(error));
    }
}

// For the calls that return a handle through `out`.
template <typename T, typename Function, typename... Arguments>
handle<T> make(void (*release)(T *), Function function, Arguments... arguments) {
    T *out = nullptr;
    call(function, arguments..., &out);
    return {out, release};
}

// A site's two amplitudes. They are lent, so they must live until the save returns.
using spin = std::array<std::complex<double>, 2>;

void save(tnio_context *ctx, const std::vector<spin> &spins, const char *path) {
    const int64_t two = 2;
    const int32_t role = TNIO_PHYSICAL;
    auto dense = make(tnio_symmetry_free, tnio_symmetry_parse, ctx, "trivial");
    auto leg = make(tnio_leg_free, tnio_leg_new, dense.get(), TNIO_OUT, 1, nullptr, &two);
    auto chain = make(tnio_chain_free, tnio_chain_new, dense.get(), TNIO_MPS, TNIO_FINITE);
    for (const spin &amplitudes : spins) {
        tnio_leg *legs[] = {leg.get()};
        auto site = make(tnio_tensor_free, tnio_tensor_new, dense.get(), "c128", TNIO_ROW_MAJOR, 1,
                         legs, nullptr);
        call(tnio_tensor_set_data, site.get(), amplitudes.data(), int64_t{sizeof amplitudes});
        call(tnio_chain_add_site, chain.get(), site.get(), &role);
    }
    auto document = make(tnio_document_free, tnio_document_new, ctx);
    call(tnio_document_add_chain, document.get(), "/", chain.get());
    call(tnio_save, document.get(), path, nullptr);
}

} // namespace

int main(int argc, char **argv) try {
    const char *path = argc > 1 ? argv[1] : "product.tnio";
    auto ctx = make(tnio_context_free, tnio_context_new, nullptr);
    save(ctx.get(), {{1.0, 0.0}, {3.0, {0.0, 4.0}}, {0.0, 2.0}}, path);

    auto document = make(tnio_document_free, tnio_load, ctx.get(), path, nullptr);
    double norm = 0;
    call(tnio_mps_norm, tnio_document_chain_at(document.get(), 0), nullptr, &norm);
    std::cout << path << " has the norm " << norm << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
