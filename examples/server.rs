//! A rayon server whose pricing methods are patched and reverted under load.
//!
//! One patch changes two classes atomically. Run it with `cargo run --release --example server`.

#![forbid(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use hotsend::{Class, Message, Patch, Result};
use rayon::prelude::*;

static PRICE: Message<(), u64> = Message::new("price");

fn main() -> Result<()> {
    let book = Class::define::<u64>("Book")
        .method(&PRICE, |cents, ()| **cents)
        .register()?;
    let film = Class::define::<u64>("Film")
        .method(&PRICE, |cents, ()| **cents)
        .register()?;
    let stock = [book.create(1000)?, film.create(3000)?];

    let quotes = thread::scope(|scope| {
        let server = scope.spawn(|| {
            let quote = |request: usize| stock[request % 2].send(&PRICE, ());
            let count = |mut counts: BTreeMap<u64, u64>, (price, count): (u64, u64)| {
                *counts.entry(price).or_default() += count;
                counts
            };
            (0..2_000_000)
                .into_par_iter()
                .try_fold(BTreeMap::new, |counts, request| {
                    Ok(count(counts, (quote(request)?, 1)))
                })
                .try_reduce(BTreeMap::new, |left, right| {
                    Ok(right.into_iter().fold(left, count))
                })
        });

        while !server.is_finished() {
            let sold = Arc::new(AtomicU64::new(0));
            let mut sale = Patch::new();
            for class in [book, film] {
                let sold = sold.clone();
                sale = sale.wrap(class, &PRICE, move |_, next, ()| {
                    sold.fetch_add(1, Relaxed);
                    Ok(next.call(())? / 2)
                });
            }
            let sale = sale.commit()?;
            thread::sleep(Duration::from_millis(5));

            // Once this returns, no request is executing the patch, so the count is final.
            sale.revert().wait();
            let sold = Arc::into_inner(sold).expect("the closures have been dropped");
            println!("a sale ended after {} quotes", sold.into_inner());
            thread::sleep(Duration::from_millis(5));
        }
        let quotes: Result<_> = server.join().expect("the server does not panic");
        quotes
    })?;

    println!("quotes by price: {quotes:?}");
    assert!(
        quotes
            .keys()
            .all(|price| [500, 1000, 1500, 3000].contains(price))
    );
    assert_eq!(quotes.values().sum::<u64>(), 2_000_000);
    Ok(())
}
