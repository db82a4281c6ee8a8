//! The object model: `isa` and `superclass` chains, and which class owns each method.

use hotsend::{Class, Message, Patch, Sel};

static HELLO: Message<(), u8> = Message::new("hello");
static HAPPY: Message<(), Class> = Message::new("happy");

#[test]
fn isa_chain_ends_at_root_metaclass_inheriting_root_class() {
    let class = Class::define::<()>("Arrows").register().unwrap();
    let (instance, root) = (class.create(()).unwrap(), Class::root());
    let isa_chain = std::iter::successors(Some(instance.object().class()), |class| {
        Some(class.object().class())
    });
    assert_eq!(
        Vec::from_iter(isa_chain.take(4)),
        [*class, class.meta(), root.meta(), root.meta()]
    );
    assert_eq!(
        Vec::from_iter(class.meta().ancestors()),
        [root.meta(), root]
    );

    assert!(root.object().is_kind_of(root) && !class.object().is_kind_of(*class));
    assert!(instance.object().is_kind_of(*class) && class.is_subclass_of(*class));
    assert!(class.is_subclass_of(root) && !root.is_subclass_of(*class));
}

#[test]
fn class_objects_inherit_root_instance_methods() {
    static IS_CLASS: Message<(), bool> = Message::new("isAClassItself");
    let category = Patch::new().add(Class::root(), &IS_CLASS, |receiver, ()| {
        receiver.as_class().is_some()
    });
    let _applied = category.commit().unwrap();
    let class = Class::define::<()>("Inheritor").register().unwrap();
    assert!(class.send(&IS_CLASS, ()).unwrap());
    assert!(!class.create(()).unwrap().send(&IS_CLASS, ()).unwrap());
}

#[test]
fn class_methods_are_stored_in_metaclass() {
    let class = Class::define::<()>("Sides")
        .method(&HELLO, |_, ()| 1)
        .class_method(&HAPPY, |class, ()| class)
        .register()
        .unwrap();
    let has_methods =
        |class: Class| [HELLO.sel(), HAPPY.sel()].map(|sel| class.method(sel).is_some());
    assert_eq!(
        [has_methods(*class), has_methods(class.meta())],
        [[true, false], [false, true]]
    );
    assert_eq!(class.methods().count(), 1);
    assert_eq!(class.send(&HAPPY, ()).unwrap(), *class);
    assert_eq!(Sel::named("hello").unwrap(), HELLO.sel());
}
