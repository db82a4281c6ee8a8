//! `capabilities.h` and `developer.h`.

use std::ffi::c_int;

use crate::load;

#[unsafe(no_mangle)]
extern "C" fn objc_test_capability(capability: c_int) -> c_int {
    const TYPE_DEPENDENT_DISPATCH: c_int = 6;
    const LOW_MEMORY: c_int = 7;
    const GARBAGE_COLLECTION: c_int = 12;
    const TRACING: c_int = 17;
    const CAPABILITY_COUNT: c_int = 18;

    let unsupported = [
        TYPE_DEPENDENT_DISPATCH,
        LOW_MEMORY,
        GARBAGE_COLLECTION,
        TRACING,
    ];
    ((0..CAPABILITY_COUNT).contains(&capability) && !unsupported.contains(&capability)).into()
}

#[unsafe(no_mangle)]
extern "C" fn objc_setDeveloperMode_np(mode: c_int) {
    const DEVELOPER: c_int = 1;
    load::set_developer_mode(mode == DEVELOPER);
}
