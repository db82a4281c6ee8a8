//! Owned and weak handles, and associations.

use hotsend::{Class, Instance, Key, Message, Retained, Weak};

use crate::support::{DropCounter, DropToken};

#[test]
fn weak_upgrade_returns_none_after_deallocation() {
    let drop_counter = DropCounter::default();
    let object = Class::define::<DropToken>("Watched")
        .register()
        .unwrap()
        .create(drop_counter.create_token())
        .unwrap();
    let (weak, second) = (Weak::new(&*object), object.clone());
    drop(object);
    assert!(
        weak.clone()
            .upgrade()
            .is_some_and(|upgraded| upgraded == second)
    );
    drop(second);
    assert!(weak.upgrade().is_none() && weak.clone().upgrade().is_none());
    assert_eq!(
        (drop_counter.count(), format!("{weak:?}")),
        (1, "Weak(None)".into())
    );
}

#[test]
fn association_is_released_on_replace_or_owner_deallocation() {
    static NOTE: Key<Instance<DropToken>> = Key::new();
    static OTHER: Key<Instance<DropToken>> = Key::new();
    let drop_counter = DropCounter::default();
    let class = Class::define::<DropToken>("Annotated").register().unwrap();
    let create_object = || class.create(drop_counter.create_token()).unwrap();
    let (owner, note) = (create_object(), create_object());
    owner.object().associate(&NOTE, Some(&create_object()));
    owner.object().associate(&NOTE, Some(&note));
    assert_eq!(drop_counter.count(), 1);
    assert!(
        owner
            .object()
            .associated(&NOTE)
            .is_some_and(|associated| associated == note)
    );
    assert!(owner.object().associated(&OTHER).is_none());
    drop(note);
    assert_eq!(drop_counter.count(), 1);
    drop(owner);
    assert_eq!(drop_counter.count(), 3);
}

#[test]
fn rust_result_is_released_without_autorelease_pool() {
    static MAKE: Message<(), Option<Retained<Instance<DropToken>>>> = Message::new("make");
    let drop_counter = DropCounter::default();
    let (product_class, factory_counter) = (
        Class::define::<DropToken>("Made").register().unwrap(),
        drop_counter.clone(),
    );
    let factory_class = Class::define::<()>("Maker")
        .class_method(&MAKE, move |_, ()| {
            product_class
                .create(factory_counter.create_token())
                .map(Some)
        })
        .register()
        .unwrap();
    drop(factory_class.send(&MAKE, ()).unwrap());
    assert_eq!(drop_counter.count(), 1);
}

#[test]
fn panic_in_state_drop_still_frees_object() {
    struct PanicOnDrop(#[expect(dead_code)] DropToken);
    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            panic!("intentional panic");
        }
    }
    let drop_counter = DropCounter::default();
    drop(
        Class::define::<PanicOnDrop>("Bomb")
            .register()
            .unwrap()
            .create(PanicOnDrop(drop_counter.create_token()))
            .unwrap(),
    );
    assert_eq!(drop_counter.count(), 1);
}

#[test]
fn debug_output_includes_class_and_state() {
    let object = Class::define::<[u8; 2]>("Shown")
        .register()
        .unwrap()
        .create([1, 2])
        .unwrap();
    assert_eq!(
        format!("{object:?}"),
        format!("<Shown: {:p}> [1, 2]", object.object().as_ptr())
    );
    assert_eq!(
        format!("{:?}", object.object().class().meta()),
        "Metaclass(Shown)"
    );
}

#[test]
fn recursive_state_type_supports_strong_and_weak_handles() {
    struct Node {
        next: Option<Retained<Instance<Node>>>,
        previous: std::sync::OnceLock<Weak<Instance<Node>>>,
    }
    let class = Class::define::<Node>("Linked").register().unwrap();
    let create_node = |next| {
        class
            .create(Node {
                next,
                previous: Default::default(),
            })
            .unwrap()
    };
    let head = create_node(Some(create_node(None)));
    let tail = head.next.clone().unwrap();
    tail.previous.get_or_init(|| Weak::new(&*head));
    std::thread::spawn(move || drop(head)).join().unwrap();
    assert!(tail.previous.get().unwrap().upgrade().is_none());
}
