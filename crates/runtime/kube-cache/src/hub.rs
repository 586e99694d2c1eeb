//! Who is to be woken by which change.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, Hash, RandomState},
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;

/// Something that can change, named by a hash. The key is random, so that no tenant can aim at a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Topic(u64);

impl Topic {
    /// The topic that stands for `subject`.
    pub fn of(subject: impl Hash) -> Self {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(KEY.hash_one(subject))
    }
}

struct Subscriber {
    wake: Box<dyn Fn() + Send>,
    topics: Vec<Topic>,
}

#[derive(Default)]
struct Book {
    next: u64,
    subscribers: HashMap<u64, Subscriber>,
    interests: BTreeSet<(Topic, u64)>,
}

/// Wakes whoever has subscribed to a topic.
#[derive(Clone, Default)]
pub struct Hub {
    book: Arc<Mutex<Book>>,
}

impl Hub {
    /// `wake` runs under the hub's lock, so it may only signal.
    pub fn subscribe(&self, wake: impl Fn() + Send + 'static) -> Subscription {
        let mut book = self.book.lock();
        book.next += 1;
        let id = book.next;
        book.subscribers.insert(
            id,
            Subscriber {
                wake: Box::new(wake),
                topics: Vec::new(),
            },
        );
        Subscription {
            hub: self.clone(),
            id,
        }
    }

    /// Wakes each subscriber of a topic.
    pub fn notify(&self, topic: Topic) {
        let book = self.book.lock();
        for (_, id) in book.interests.range((topic, 0)..=(topic, u64::MAX)) {
            (book.subscribers[id].wake)();
        }
    }
}

/// One reader's topics. They end when it is dropped.
pub struct Subscription {
    hub: Hub,
    id: u64,
}

impl Subscription {
    /// Call this before reading what `topic` stands for, or a change between the two is missed.
    pub fn follow(&self, topic: Topic) {
        let book = &mut *self.hub.book.lock();
        if let Some(subscriber) = book.subscribers.get_mut(&self.id)
            && book.interests.insert((topic, self.id))
        {
            subscriber.topics.push(topic);
        }
    }

    /// Stops following one topic.
    pub fn unfollow(&self, topic: Topic) {
        self.hub.book.lock().interests.remove(&(topic, self.id));
    }

    /// Stops following every topic.
    pub fn clear(&self) {
        let book = &mut *self.hub.book.lock();
        for topic in book
            .subscribers
            .get_mut(&self.id)
            .into_iter()
            .flat_map(|subscriber| subscriber.topics.drain(..))
        {
            book.interests.remove(&(topic, self.id));
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.clear();
        self.hub.book.lock().subscribers.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_only_for_what_is_followed_now() {
        let hub = Hub::default();
        let (sender, woken) = std::sync::mpsc::channel();
        let subscription = hub.subscribe(move || sender.send(()).unwrap());
        subscription.follow(Topic::of("a"));
        hub.notify(Topic::of("b"));
        hub.notify(Topic::of("a"));
        subscription.clear();
        hub.notify(Topic::of("a"));
        assert_eq!(woken.try_iter().count(), 1);
    }
}
