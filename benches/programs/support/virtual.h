// Counterparts of properties and List for the C++ programs.
#pragma once

#include <vector>

#include "program.h"

// Declares a field `name_` with the virtual accessors get_name and set_name.
#define PROPERTY(Type, name)                    \
  Type name##_{};                               \
  virtual Type get_##name() { return name##_; } \
  virtual void set_##name(Type value) { name##_ = value; }

// A growable array that does not own its elements.
template <class Element> class List {
  std::vector<Element *> objects;

public:
  virtual ~List() = default;
  virtual long get_count() { return objects.size(); }
  virtual Element *get_object(long index) {
    CHECK(index >= 0 && index < (long)objects.size());
    return objects[index];
  }
  virtual Element *get_last_object() { return objects.empty() ? nullptr : objects.back(); }
  virtual void add_object(Element *object) { objects.push_back(object); }
  virtual void remove_object(Element *object) {
    for (long index = objects.size() - 1; index >= 0; index--)
      if (objects[index] == object) objects.erase(objects.begin() + index);
  }
  virtual void remove_last_object() { objects.pop_back(); }
};
