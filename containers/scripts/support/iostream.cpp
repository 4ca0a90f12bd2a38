// HIP's host pass has the GPU's __ELF__ defined, so <iostream> names this marker of the shared
// Linux libstdc++. Nothing calls it: the streams are set up by the library that holds them.
#ifdef _WIN32
namespace std {
void ios_base_library_init() {}
} // namespace std
#endif
