//! What a kind of receiver has to supply.

use reqwest::Url;
use serde_json::Value;

use super::ledger::Account;
use super::notice::{Notice, Situation};
use super::pace::Pace;

pub trait Protocol: Sync {
    /// As the settings name it.
    fn kind(&self) -> &'static str;

    fn pace(&self) -> Pace;

    /// Turns the URL that the user gave into the one to post to.
    fn complete(&self, _url: &mut Url) {}

    /// The next request, if one is due. What this does to `account` holds whether or not it arrives.
    fn compose(&self, account: &mut Account, situation: &Situation) -> Option<Message>;
}

pub struct Message {
    pub body: Value,
    /// The account once the receiver has the message.
    pub delivered: Account,
}

/// Composes for a receiver that hears each notice once, in a request of its own. `word` is given the
/// account as it will be afterwards, and may find that there is nothing to say.
pub fn next_notice(
    account: &mut Account,
    situation: &Situation,
    word: impl Fn(&Notice, &Account) -> Option<Value>,
) -> Option<Message> {
    for notice in situation.review(account) {
        let mut delivered = account.clone();
        notice.mark_told(&mut delivered);
        match word(&notice, &delivered) {
            Some(body) => return Some(Message { body, delivered }),
            None => *account = delivered,
        }
    }
    None
}
