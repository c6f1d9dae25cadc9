//! Destructive clicks. This guards against slips, not against an agent that means harm.

use cdp_recipes::{Code, Guard, Pressable, Result};

use crate::base::config::Risk;

const WORDS: &str = "clear delete discard remove publish send submit overwrite rollback save update pay buy deactivate logout revoke confirm";
const CHINESE: &str = "删除 移除 清空 清掉 作废 提交 发布 发送 保存 更新 覆盖 回滚 支付 注销 退出 停用 下线 确认 同意";

pub struct RiskGuard {
    pub risk: Risk,
    pub forced: bool,
}

fn is_destructive_label(label: &str) -> bool {
    let lower = label.to_lowercase();
    let words: Vec<_> = lower.split(|ch: char| !ch.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    // Two-character Chinese labels are often set with a space between.
    let unspaced: String = label.split_whitespace().collect();
    WORDS.split(' ').any(|word| words.contains(&word))
        || words.windows(2).any(|pair| pair == ["log", "out"])
        || CHINESE.split(' ').any(|word| unspaced.contains(word))
}

impl Guard for RiskGuard {
    fn is_destructive(&self, target: &Pressable) -> bool {
        target.is_button_like && target.labels.iter().any(|label| is_destructive_label(label))
    }

    fn needs_force(&self, target: &Pressable) -> bool {
        self.risk != Risk::Off && self.is_destructive(target)
    }

    fn permit(&self, target: &Pressable) -> Result<()> {
        if self.risk == Risk::Off || (self.risk == Risk::Force && self.forced) || !self.is_destructive(target) {
            return Ok(());
        }
        let error = Code::DestructiveActionBlocked
            .error(format!("{:?} looks destructive, so it was not pressed.", target.text))
            .with("target", target);
        Err(if self.risk == Risk::Ask {
            error.with_hint("It needs the person's approval (risk = \"ask\"). Press it with a `click` of its own, which waits for that.")
        } else {
            error
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_count() {
        assert!(
            ["DELETE row", "Save & close", "Log out", "确 认", "立即Pay"]
                .iter()
                .all(|label| is_destructive_label(label))
        );
        assert!(!["Saved items", "Payment", "Sender", "Next", "取消"].iter().any(|label| is_destructive_label(label)));
    }
}
