//! Dispatch by hotsend, through `objc_msgSend` and through the safe API.

use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hotsend::{Class, Defined, Instance, Message, Patch, Sel};

use crate::{DispatchDesign, SwizzlableDesign};

type IncrementMessage = Message<i64, i64>;

/// A root class that defines the methods, and one instance of each of its subclasses.
pub struct TypedSend {
    root: Defined<()>,
    objects: Vec<&'static Instance<()>>,
    messages: &'static [IncrementMessage],
}

fn generate_class_name() -> String {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    format!("Design{}", NEXT_ID.fetch_add(1, Relaxed))
}

fn create_increment_message(selector_index: usize) -> IncrementMessage {
    IncrementMessage::named(&format!("step{selector_index}:")).unwrap()
}

impl DispatchDesign for TypedSend {
    const NAME: &str = "hotsend typed send";

    type Message = (&'static Instance<()>, &'static IncrementMessage);

    fn new(class_count: usize, selector_count: usize) -> Self {
        let messages = &*Vec::from_iter((0..selector_count).map(create_increment_message)).leak();
        let mut root = Class::define::<()>(&generate_class_name()).default_state(|| ());
        for message in messages {
            root = root.method(message, |_, n| n + 1);
        }
        let root = root.register().unwrap();
        let create_object = |_| {
            let class = root
                .subclass::<()>(&generate_class_name())
                .register()
                .unwrap();
            &**Box::leak(Box::new(class.create(()).unwrap()))
        };
        Self {
            root,
            objects: (0..class_count).map(create_object).collect(),
            messages,
        }
    }

    fn create_message(&self, class_index: usize, selector_index: usize) -> Self::Message {
        (self.objects[class_index], &self.messages[selector_index])
    }

    #[inline]
    fn send_message(&self, (object, message): Self::Message, n: i64) -> i64 {
        object.send(message, n).unwrap()
    }
}

impl SwizzlableDesign for TypedSend {
    fn swizzle_method(&self) {
        let patch = Patch::new().replace(self.root, &self.messages[0], |_, n| n + 1);
        patch.commit().unwrap().keep();
    }
}

type Id = *mut c_void;
type IncrementImp = unsafe extern "C-unwind" fn(Id, Sel, i64) -> i64;

unsafe extern "C-unwind" {
    fn objc_allocateClassPair(
        superclass: Option<Class>,
        name: *const c_char,
        extra_bytes: usize,
    ) -> Class;
    fn objc_registerClassPair(class: Class);
    fn class_replaceMethod(
        class: Class,
        sel: Sel,
        imp: IncrementImp,
        types: *const c_char,
    ) -> Option<IncrementImp>;
    fn class_createInstance(class: Class, extra_bytes: usize) -> usize;
    fn objc_msgSend(receiver: Id, sel: Sel, n: i64) -> i64;
}

extern "C-unwind" fn increment_imp(_: Id, _: Sel, n: i64) -> i64 {
    n + 1
}

/// The same class hierarchy, created and messaged through the C API.
pub struct MsgSend {
    root: Class,
    objects: Vec<usize>,
    selectors: Vec<Sel>,
}

fn create_class(superclass: Option<Class>) -> Class {
    let name = CString::new(generate_class_name()).unwrap();
    // SAFETY: `name` is a C string that no class uses yet, so the allocation returns a class.
    unsafe {
        let class = objc_allocateClassPair(superclass, name.as_ptr(), 0);
        objc_registerClassPair(class);
        class
    }
}

fn define_method(class: Class, sel: Sel) {
    // SAFETY: the type encoding `q@:q` matches the signature of `increment_imp`.
    unsafe { class_replaceMethod(class, sel, increment_imp, c"q@:q".as_ptr()) };
}

impl DispatchDesign for MsgSend {
    const NAME: &str = "hotsend objc_msgSend";

    type Message = (usize, Sel);

    fn new(class_count: usize, selector_count: usize) -> Self {
        let root = create_class(None);
        let selectors =
            Vec::from_iter((0..selector_count).map(|index| create_increment_message(index).sel()));
        selectors.iter().for_each(|&sel| define_method(root, sel));
        // SAFETY: `create_class` returns a registered class.
        let create_object = |_| unsafe { class_createInstance(create_class(Some(root)), 0) };
        Self {
            root,
            objects: (0..class_count).map(create_object).collect(),
            selectors,
        }
    }

    fn create_message(&self, class_index: usize, selector_index: usize) -> Self::Message {
        (self.objects[class_index], self.selectors[selector_index])
    }

    #[inline]
    fn send_message(&self, (object, sel): Self::Message, n: i64) -> i64 {
        // SAFETY: `object` is never freed, and every selector resolves to `increment_imp`.
        unsafe { objc_msgSend(object as Id, sel, n) }
    }
}

impl SwizzlableDesign for MsgSend {
    fn swizzle_method(&self) {
        define_method(self.root, self.selectors[0]);
    }
}
