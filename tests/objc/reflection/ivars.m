// Ivar offsets match clang's static layout.
#include "constant_methods.h"

typedef float Vector __attribute__((vector_size(16)));

#define MIXED_FIELDS                                                           \
  char first;                                                                  \
  long double extended;                                                        \
  short small;                                                                 \
  _Atomic(long) atomic;                                                        \
  char between;                                                                \
  _Complex double complex;                                                     \
  Vector vector;                                                               \
  union {                                                                      \
    char bytes[9];                                                             \
    int number;                                                                \
  } either;                                                                    \
  short array[3][5];                                                           \
  char last;

struct MixedStruct {
  Class isa;
  MIXED_FIELDS
};

@interface Mixed : Root {
@public
  MIXED_FIELDS
}
@end
@implementation Mixed
@end

// Starts in the padding at the end of its superclass.
@interface Tail : Mixed {
@public
  char tail;
}
@end
@implementation Tail
@end

#define BIT_FIELDS                                                             \
  char p : 1;                                                                  \
  long long q : 40;                                                            \
  char n;                                                                      \
  unsigned r : 3, : 0, s : 17;                                                 \
  short after;

struct BitsStruct {
  Class isa;
  BIT_FIELDS
};

@interface Bits : Root {
@public
  BIT_FIELDS
}
@end
@implementation Bits
@end

// The subclass is compiled without a declaration of its superclass's ivars.
@interface HiddenIvars : Root
@end
@interface Shadowing : HiddenIvars {
@public
  long value;
}
@end
@implementation Shadowing
@end
@interface Holder : Root {
@public
  Shadowing *_nickName;
  void *pointer;
}
@end
@implementation Holder
@end
@implementation HiddenIvars {
  long value;
  char padding[21];
}
- (void)fill {
  value = -1;
  memset(padding, 0xff, sizeof padding);
}
@end

#define OFFSET(Name, ivar)                                                     \
  ivar_getOffset(class_getInstanceVariable([Name class], #ivar))

static void test_ivar_offsets_match_struct(void) {
  Tail *object = INSTANCE(Tail);
#define CHECK_FIELD(field)                                                     \
  CHECK_EQ(OFFSET(Tail, field), offsetof(struct MixedStruct, field));          \
  CHECK_EQ((char *)&object->field - (char *)object, OFFSET(Tail, field));      \
  CHECK_EQ((uintptr_t) & object->field % __alignof__(object->field), 0)
  CHECK_FIELD(first);
  CHECK_FIELD(extended);
  CHECK_FIELD(small);
  CHECK_FIELD(atomic);
  CHECK_FIELD(between);
  CHECK_FIELD(complex);
  CHECK_FIELD(vector);
  CHECK_FIELD(either);
  CHECK_FIELD(array);
  CHECK_FIELD(last);
  CHECK_EQ(class_getInstanceSize([Mixed class]), sizeof(struct MixedStruct));
  CHECK_EQ(OFFSET(Tail, tail), offsetof(struct MixedStruct, last) + 1);
  CHECK_EQ(class_getInstanceSize([Tail class]), sizeof(struct MixedStruct));
}

static void test_bit_fields_do_not_overlap(void) {
  Bits *bits = INSTANCE(Bits);
  bits->n = 7;
  bits->after = 9;
  bits->p = bits->q = -1;
  bits->r = 5;
  bits->s = 0x1ffff;
  CHECK(bits->n == 7 && bits->after == 9 && bits->q == -1 && bits->p);
  CHECK(bits->r == 5 && bits->s == 0x1ffff);
  CHECK_EQ(OFFSET(Bits, n), offsetof(struct BitsStruct, n));
  CHECK_EQ(OFFSET(Bits, after), offsetof(struct BitsStruct, after));
  CHECK_EQ(class_getInstanceSize([Bits class]), sizeof(struct BitsStruct));
}

static void test_subclass_can_shadow_ivar_name(void) {
  Shadowing *object = INSTANCE(Shadowing);
  object->value = 5;
  [object fill];
  CHECK_EQ(object->value, 5);
  CHECK_EQ(OFFSET(HiddenIvars, value), 8);
  CHECK_EQ(OFFSET(Shadowing, value), 40);
  CHECK_EQ(class_getInstanceSize([Shadowing class]), 48);
}

static void test_reflection_lists_reads_and_writes_ivars(void) {
  unsigned count = 9;
  Ivar *ivars = class_copyIvarList([Holder class], &count);
  CHECK(count == 2 && !ivars[2]);
  Ivar nickname = ivars[0];
  CHECK_STR(ivar_getName(nickname), "_nickName");
  CHECK_STR(ivar_getTypeEncoding(nickname), "@\"Shadowing\"");
  CHECK_STR(ivar_getTypeEncoding(ivars[1]), "^v");
  free(ivars);
  CHECK(class_getInstanceVariable([Holder class], "_nickName") == nickname);
  CHECK(!class_getInstanceVariable([Holder class], "nickName"));
  CHECK_EQ(OFFSET(Holder, isa), 0);
  CHECK(!class_copyIvarList(create_subclass([Holder class]), &count));
  CHECK_EQ(count, 0);

  Holder *holder = INSTANCE(Holder);
  Shadowing *value = INSTANCE(Shadowing);
  object_setIvar(holder, nickname, value);
  CHECK(holder->_nickName == value);
  CHECK(object_getIvar(holder, nickname) == value);

  void *read = NULL;
  Ivar pointer = object_setInstanceVariable(holder, "pointer", &count);
  CHECK(holder->pointer == &count);
  CHECK(object_getInstanceVariable(holder, "pointer", &read) == pointer);
  CHECK(pointer && read == &count);
  CHECK(!object_setInstanceVariable(holder, "missing", &count));
  CHECK(!object_getInstanceVariable(holder, "missing", &read));
}

int main(void) {
  test_ivar_offsets_match_struct();
  test_bit_fields_do_not_overlap();
  test_subclass_can_shadow_ivar_name();
  test_reflection_lists_reads_and_writes_ivars();
}
