// The senders of the `optimized-sends` suite, for `hotsend cc -O2`. See optimized.rs.

typedef __SIZE_TYPE__ size_t;

// A result has a value in its low byte, and the return address of its frame above that. An inlined
// method therefore reports the return address of its sender.
#define RETURN_ADDRESS ((size_t)__builtin_return_address(0))
#define MAKE_RESULT(value) (RETURN_ADDRESS << 8 | (value))

__attribute__((objc_root_class))
@interface StressOriginal {
    Class isa;
}
@end

@implementation StressOriginal
- (size_t)optimizedLeft { return MAKE_RESULT(0); }
- (size_t)optimizedRight { return MAKE_RESULT(1); }
@end

@interface StressSwapped : StressOriginal
@end

@implementation StressSwapped
- (size_t)optimizedLeft { return MAKE_RESULT(1); }
- (size_t)optimizedRight { return MAKE_RESULT(0); }
@end

// Stores `count` samples, each 0 for an original method and 1 for a swapped one. Odd samples send
// -optimizedRight if `right_mask` is 1. Returns the number of sends that ran an inlined method.
size_t stress_collect_samples(StressOriginal *const receivers[4], size_t right_mask,
                              size_t *samples, size_t count) {
    size_t inlined_count = 0;
    for (size_t index = 0; index < count; index++) {
        StressOriginal *receiver = receivers[index / 2 % 4];
        size_t is_right = index & right_mask;
        size_t result = is_right ? [receiver optimizedRight] : [receiver optimizedLeft];
        samples[index] = (result & 0xff) ^ is_right;
        inlined_count += result >> 8 == RETURN_ADDRESS;
    }
    return inlined_count;
}

// Sends to one receiver at most `count` times, in a loop from which a guard must not be hoisted.
// Returns 1 if a send that starts after `*is_swapped` is set runs the original method.
size_t stress_detect_stale_send(StressOriginal *receiver, const _Bool *is_swapped, size_t count) {
    for (size_t index = 0; index < count; index++) {
        _Bool was_swapped = __atomic_load_n(is_swapped, __ATOMIC_ACQUIRE);
        size_t value = [receiver optimizedLeft] & 0xff;
        if (was_swapped) return value != 1;
    }
    return 0;
}
